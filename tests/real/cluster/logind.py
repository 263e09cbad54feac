"""A stand-in for systemd's logind: just what a kubelet needs for a graceful shutdown."""

import contextlib
import os
import select
import signal
import time

from jeepney import DBusAddress, HeaderFields, MessageType, new_method_return, new_signal
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

from functions.sandbox.waiting import wait_until
from tests.real.cluster.node_config import SHUTDOWN_SECONDS

NAME = "org.freedesktop.login1"
MANAGER = DBusAddress("/org/freedesktop/login1", interface=f"{NAME}.Manager")


class Logind:
    def __init__(self):
        self._bus = wait_until(_connect, "D-Bus")
        self._bus.send_and_get_reply(message_bus.RequestName(NAME))
        self._inhibitor = None

    def serve_until_shut_down(self):
        """SIGTERM is the power button."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                self._answer(self._bus.receive())
        self._bus.send(new_signal(MANAGER, "PrepareForShutdown", "b", (True,)))
        # The kubelet closes its end once its pods have stopped.
        select.select([self._inhibitor], [], [], SHUTDOWN_SECONDS + 10)
        time.sleep(3)  # as a machine stops its services, while the kubelet reports the pods' end

    def _answer(self, call):
        if call.header.message_type != MessageType.method_call:
            return
        if call.header.fields[HeaderFields.member] == "Inhibit":
            self._inhibitor, theirs = os.pipe()
            self._bus.send(new_method_return(call, "h", (theirs,)))
            os.close(theirs)
        else:  # the property InhibitDelayMaxUSec
            self._bus.send(new_method_return(call, "v", (("t", SHUTDOWN_SECONDS * 10**6),)))


def _connect():
    with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
        return open_dbus_connection("unix:path=/run/dbus/system_bus_socket", enable_fds=True)
    return None
