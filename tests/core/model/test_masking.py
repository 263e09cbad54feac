"""What the masking step hides, and what it must leave."""

import json
from pathlib import Path

import pytest

from functions.core.kube.api import error_for
from functions.core.model.face import json_of
from functions.core.model.fields import Fields
from functions.core.model.masking import masked
from functions.core.resources.catalogs import CATALOG_SOURCE
from functions.core.resources.pods import POD
from functions.sandbox import objects

DIGEST = "sha256:" + "0f3a9c1d" * 8
# Each «part» must go, and all else must stay. A ¦ keeps scanners from taking these for real.
HIDDEN = r"""
dial postgres://«app:hunter2»@db:5432/app?sslmode=disable: connection refused
amqp://«app:p@ss/w#r?d»@mq/ is down
redis://«:hunter2»@cache:6379 and mongodb+srv://«app:123/456»@db/app
https://«u:12/pw»@host and http://«u:12?pw»@host/a and docker://«:12/pw»@example.com/db
https://«jo.smith:2024/p@w»@example.com:8443/a and oci://«10.2:1/pw»@host
https://«example.com:123456/pw»@host and https://«bm90/IHJlYWw=»@example.com/a
{"url":"https:\/\/«u:12\/pw»@example.com\/a"}
http://«chat:8065/hooks/ab@cd/ef» and http://«u:12?key=ab@cd»
a://«u:one»@h1,b://«u:two»@h2
clone https://«0a1b2c3d4e5f»@git.example.com/org/repo.git: 403
Get "https://«0a1b2c3d:x-oauth-basic»@git.example.com/a": EOF
{"url":"https:\/\/«app:hunter2»@example.com\/a"}
open «app:p@ss:word»@tcp(db:3306)/app?parseTime=true failed
dsn=«app:hunter2»@unix(/run/db.sock)/app
«jdbc:oracle:thin:scott/tiger»@db:1521:orcl
jdbc:postgresql://db/app?user=app&password=«hunter2»&ssl=true
jdbc:sqlserver://db:1433;user=app;password=«hunter2»;encrypt=true
Server=db;Pwd=«hun;ter2»;User Id=app
host=db password='«two words»' dbname=app
AccountName=a;AccountKey=«bm90IHJlYWw=»;EndpointSuffix=example.net
Failed to pull image "«robot$ci:hunter2»@registry.example.com/db:v1": invalid reference format
«0a1b2c3d»@registry.example.com:5000/db@sha256:0f3a
«me:p@ss»@registry.example.com/db:v1@sha256:0f3a
GET https://s3.example.com/b?X-Amz-Expires=60&X-Amz-Signature=«0f3a9c1d0f3a9c1d0f3a» 403
https://a.blob.example.net/c?sv=2024\u0026sig=«a%2Bb»\u0026sp=r
Post "https://hooks.slack.com/services/«T000/B000/abcdef»": timeout
https://discord.com/api/webhooks/«123/abc-def» gave 404
https://a.webhook.office.com/«webhookb2/0f3a@9c1d/IncomingWebhook/0f/3a»
https://api.telegram.org/bot«123:abc/sendMessage»
https://chat.example.com/hooks/«xk3j9d8s7f»
https://example.com/notify/«aB3dE6gH9jK2mN5pQ8sT»/now
run --db-password «swordfish» --db-host db
run --token=«abc» -api-key «abc»
run --db-password   «swordfish»  --db-host db
[('user', 'app'), ('password', '«swordfish»')]
https://s3.example.com/b?X-Goog-Signature=«0f3a»&X-Goog-Expires=60
error loading credentials: NoCredentialProviders: no valid providers, DB_PASS=«hunter2»
failed to read password: timeout, DB_PASS=«hunter2»
args: ["--password","«swordfish»","--verbose"]
curl -u app:«hunter2» example.com
mysql -h db -u app -p«hunter2» app
DB_PASS=«hunter2» DB_HOST=db
PGPASSWORD=«p@ss,word» STRIPE_KEY=«abc» SECRET_KEY_BASE=«abc» DB_PASSWORD_2=«abc»
aws_secret_access_key = «abc/def»
{"auths":{"example.com":{"username":"app","auth":"«YXBwOnB3»"}}}
{"password": "«a \"b\" c»", "user": "app"}
{"msg":"config {\"clientSecret\":\"«a b»\",\"port\":1}"}
{'api_key': '«abc»'}
config {User:app Password:«swordfish» Port:1} map[token:«a1b2»]
password: «correct horse battery»
login failed with password: «swordfish» for app
bad token: «a1b2c3», giving up
{"name":"DB_PASSWORD","value":"«swordfish»"}
core.EnvVar{Name:"API_TOKEN", Value:"«swordfish»"}
spec.adminPassword: Invalid value: "«swordfish»": too short
<password>«swordfish»</password>
CREATE USER app IDENTIFIED BY '«swordfish»'
tried password «hunter2» and password "«swordfish»"
sent Authorization: Basic «YXBwOnB3» and X-Api-Key: «a1b2»
map[Accept:[*/*] Authorization:[Bearer «abcdef»]]
Cookie: «a=1; session=abc»
sent bearer «a1b2c3d4»
secret=«hunter2» key=«aB3dE6gH9jK2mN5pQ8sT»
rejected «ey¦JhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.c2ln» as expired
«gh¦p_0123456789abcdefghij» «gl¦pat-0123456789abcdefghij» «xo¦xb-1-2-0123456789»
«AK¦IA0123456789ABCDEF» «sha256¦~0123456789abcdefghij» «sk¦_live_0123456789ab»
-----BEGIN PRIVATE¦ KEY-----\n«bm90IGEgcmVhbCBrZXk+/g»\n«bm90==»\n-----END PRIVATE KEY-----\n
""".strip().splitlines()
SPANNING_LINES = [
    "-----BEGIN EC PRIVATE¦ KEY-----\n«bm90IGEgcmVhbCBrZXk»\nfatal: cannot parse it",
    "10:00Z «bm90IGEgcmVhbCBrZXk»\n10:00Z «bm90»\n10:00Z -----END RSA PRIVATE KEY-----\nexit",
    "db:\n  password: «swordfish»\n  token: «swordfish»\n  host: db",
    "- name: DB_PASS\n  value: «swordfish»\n- name: HOST\n  value: db",
    "\x1b[36mpassword\x1b[0m=«swordfish» user=app",
]
LEFT = rf"""
missing required key: DATABASE_URL
missing required secret: API_TOKEN
secret "db-creds" not found
couldn't find key password in Secret db/creds
env DB_PASSWORD is not set, and DB_PASSWORD: not set
flag --db-password is required; try --password-file /etc/pw or --token --help
get secret: secrets "db" is forbidden: User "oidc:jo@example.com" cannot get "secrets"
User "system:serviceaccount:db-auth:db-token" cannot list resource "secrets" in API group ""
failed to authorize: failed to fetch oauth token: unexpected status: 401 Unauthorized
failed to fetch anonymous token: Get "https://example.com/token?scope=repository%3Adb%2Fdb%3Apull"
pull access denied: authorization failed: no basic auth credentials; invalid bearer token
password authentication failed for user "app" (using password: YES)
Back-off pulling image "example.com:5000/db/vault-token:v1@{DIGEST}"
docker://example.com/db@{DIGEST}
Post "https://db-webhook.db.svc:443/webhooks/validate-db?timeout=10s": no endpoints available
not satisfiable: @existing/db//db.v1.0.0 and cat/olm/stable/db.v2.0.0 provide DB (db.io/v1)
/go/pkg/mod/sigs.k8s.io/controller-runtime@v0.17.0/pkg/manager/internal.go:12
{{"secret":"db/webhook-cert","secretName":"db","key":"db/main","automountToken":false}}
node(s) had untolerated taint {{key: value}}, key=dedicated bypass=1
volume "kube-api-access" : failed to fetch token: serviceaccounts "db" not found
Source image rejected: invalid signature: crypto/rsa: verification error
https://example.com:8443/users/me@example.com https://example.de/users/me@example.com
http://db.shop.svc:80/?by=me@example.com http://localhost:80/@me file:///home/me@example.com
http://10.0.0.1:80/me@example.com http://[::1]:80/me@example.com docker://cache:5000/db@{DIGEST}
write to jo@example.com or clone git@example.com:db/db.git
PASSWORD=$(DB_PASSWORD) token= next=1
""".strip().splitlines()


@pytest.mark.parametrize("row", [*HIDDEN, *SPANNING_LINES])
def test_a_credential_goes_and_the_rest_stays(row):
    parts = row.replace("¦", "").replace("»", "«").split("«")
    expected = "".join("***" if place % 2 else part for place, part in enumerate(parts))
    assert masked("".join(parts)) == expected
    assert masked(expected) == expected


@pytest.mark.parametrize("text", LEFT)
def test_a_cause_stays(text):
    assert masked(text) == text


def test_no_message_or_image_of_a_recorded_outage_changes():
    found = []

    def note(fields):
        found.extend(fields[key] for key in ("message", "image") if key in fields)

    for file in Path(__file__).parents[2].glob("fixtures/*/*.json"):
        json.loads(file.read_text(), object_hook=note)
    assert len(found) > 100
    assert [text for text in found if isinstance(text, str) and masked(text) != text] == []


@pytest.mark.parametrize(
    "unit",
    ["a", "a.", "a:", "@", "a:@", "\\", " ", "://", "?a", "/a", "key:", "token", "eyJ", "login "],
)
def test_hostile_text_ends(unit):
    """In quadratic time, each would take minutes."""
    for lead in ("https://", "https://u:1/", 'password="', "-----END PRIVATE KEY-----"):
        assert masked(lead + unit * (100_000 // len(unit)) + " @ the end")


def test_rules_read_masked_text_and_a_write_starts_from_the_real_value():
    status = {"message": "DB_PASS=hunter2"}
    assert POD.parse(objects.pod(status=status)).status.message == "DB_PASS=***"
    placement = {"tolerations": [{"key": "token", "value": "ghp_" + "a" * 20}]}
    spec = {"image": "me:hunter2@example.com/db", "grpcPodConfig": placement}
    catalog = CATALOG_SOURCE.parse(objects.catalog_source(spec=spec))
    assert (catalog.image, catalog.pod_config) == ("***@example.com/db", placement)
    assert json_of(catalog)["spec"]["image"] == spec["image"]


def test_an_error_of_the_api_server_is_masked():
    refusal = Fields({"message": "the webhook denied the request: pg://me:hunter2@db is down"})
    assert str(error_for(400, refusal, "delete pods")).endswith("pg://***@db is down")
