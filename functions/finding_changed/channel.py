"""One URL, reached through Apprise. Importing this loads Apprise, which takes a while."""

import logging
import re
import threading
import warnings
from typing import Any

import apprise
from apprise.plugins.pagerduty import NotifyPagerDuty
from urllib3.exceptions import InsecureRequestWarning

from functions.core.model.errors import SettingsError, Unavailable
from functions.finding_changed.message import ChatMessage

# These quote URLs, or parts of them, even in warnings.
for _name in ("apprise", "urllib3", "requests", "requests_oauthlib", "oauthlib"):
    logging.getLogger(_name).propagate = False
    logging.getLogger(_name).addHandler(logging.NullHandler())
logging.getLogger("apprise").setLevel(logging.DEBUG)  # only there does it say why a request failed
warnings.simplefilter("ignore", InsecureRequestWarning)

_LOADING = threading.Lock()  # Apprise imports its plugins when the first URL is parsed
_TEXT = apprise.NotifyFormat.TEXT
_STATUS = re.compile(r"error=(\d{3})\b")
# Apprise's own 4 s are too few for a busy mail server or workflow, which then gets repeats.
_CONNECT_SECONDS, _ANSWER_SECONDS = 30, 60
# A request that went out and got no answer may have been taken, so it is not repeated for ever.
_MAX_UNANSWERED = 3


class Channel:
    def __init__(self, url: str) -> None:
        # With either of these on, Apprise sends from a thread pool, which is gone at exit.
        asset = apprise.AppriseAsset(async_mode=False, service_timeout=0)
        asset.http_redirects = False  # a login page answers 200 too
        asset.app_id = asset.app_desc = "opmedic"
        asset.app_url = asset.image_url_mask = asset.image_url_logo = ""
        with _LOADING:
            self._service: Any = apprise.Apprise.instantiate(url, asset)
        if self._service is None:
            is_web = url.lower().startswith("http")
            advice = "for a plain webhook write jsons://HOST/PATH" if is_web else "check its form"
            raise SettingsError(f"is not a URL that Apprise can use; {advice}")
        if self._service.overflow_mode == apprise.OverflowMode.UPSTREAM:
            self._service.overflow_mode = apprise.OverflowMode.TRUNCATE
        # Left alone, PagerDuty would wake someone for good news too.
        self.tracks_incidents = isinstance(self._service, NotifyPagerDuty) and not re.search(
            r"[?&](action|dedup)=", url
        )
        if not re.search(r"[?&]cto=", url):
            self._service.socket_connect_timeout = _CONNECT_SECONDS
        if not re.search(r"[?&]rto=", url):
            self._service.socket_read_timeout = _ANSWER_SECONDS
        self._apprise = apprise.Apprise(self._service, asset)
        self._unanswered = 0
        # Some is kept for the title, and for what Apprise escapes.
        self.room = int(self._service.body_maxlen * 0.85)

    def send(self, message: ChatMessage) -> str | None:
        """Raises Unavailable if the message should be sent again.

        Returns what went wrong, if something did and another attempt would only make repeats.
        """
        if self.tracks_incidents:
            self._service.action, self._service.dedup = "map", message.incident
        # Markdown, as in Teams, joins lines that have no empty one between them.
        is_markdown = self._service.resolve_format(_TEXT) == apprise.NotifyFormat.MARKDOWN
        remarks: list[str] = []
        # Apprise fails the whole URL if one recipient fails, but calls this for each other one.
        reached: list[object] = []
        self._service.mark_delivered = lambda key, per_message=False: reached.extend(
            [] if per_message else [key]
        )
        is_sent = self._apprise.notify(
            re.sub(r"\n+", "\n\n", message.body) if is_markdown else message.body,
            message.title,
            message.tone,
            body_format=_TEXT,
            log_callback=lambda entry, _: remarks.append(entry.message),
            log_level=logging.DEBUG,
        )
        if is_sent or reached:
            self._unanswered = 0
            return None if is_sent else "reached only some of its recipients"
        said = " ".join(remarks)  # may quote the URL
        if f"(read timeout={self._service.socket_read_timeout})" in said:
            self._unanswered = (self._unanswered + 1) % _MAX_UNANSWERED
            if self._unanswered:
                raise Unavailable("did not answer in time")
            return f"got the message {_MAX_UNANSWERED} times and never answered"
        if not (status := _STATUS.search(said)):
            raise Unavailable("was not reached, or refused")
        advice = ", a redirect; use the URL that takes messages" if status[1][0] == "3" else ""
        raise Unavailable(f"answered with HTTP {status[1]}{advice}")
