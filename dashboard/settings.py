"""Settings, all taken from the environment. `docs/reference/running.md` lists the variables."""

import json
import os
from collections import ChainMap
from pathlib import Path
from urllib.parse import urlsplit

import environ
from csp.constants import NONE, SELF

from dashboard import data_folder

BASE_DIR = Path(__file__).resolve().parent.parent
DATA_DIR = data_folder.locate()

# `gpudeck up` records its variables here, so that other commands reach what it started.
RUNNING_FILE = DATA_DIR / data_folder.RUNNING_FILE

env = environ.Env()
env.ENVIRON = ChainMap(
    os.environ, json.loads(RUNNING_FILE.read_text()) if RUNNING_FILE.is_file() else {}
)

# The cluster

KUBECONFIG = env.str("GPUDECK_KUBECONFIG", "")  # empty: the pod's own service account
KUBE_CONTEXT = env.str("GPUDECK_CONTEXT", "")
PROMETHEUS_URL = env.str("GPUDECK_PROMETHEUS_URL", "")
PROMETHEUS_TOKEN = env.str("GPUDECK_PROMETHEUS_TOKEN", "")
PROMETHEUS_CA_FILE = env.str("GPUDECK_PROMETHEUS_CA_FILE", "")
PROMETHEUS_HEADERS = env.json("GPUDECK_PROMETHEUS_HEADERS", {})
PROMETHEUS_LABELS = env.json("GPUDECK_PROMETHEUS_LABELS", {})
READ_ONLY = env.bool("GPUDECK_READ_ONLY", False)
WRITABLE_NAMESPACES = env.list("GPUDECK_WRITABLE_NAMESPACES", default=[])  # RBAC enforces it
IGNORED_OPERATORS = env.list("GPUDECK_IGNORED_OPERATORS", default=[])
OWN_NAMESPACE = env.str("GPUDECK_NAMESPACE", "gpudeck")
SANDBOX_BANNER = env.bool("GPUDECK_SANDBOX", False)
CLUSTER_POLL_SECONDS = env.float("GPUDECK_CLUSTER_POLL_SECONDS", 10)
RECONCILE_SECONDS = env.float("GPUDECK_RECONCILE_SECONDS", 600)
METRICS_POLL_SECONDS = env.float("GPUDECK_METRICS_POLL_SECONDS", 15)
USAGE_SECONDS = 4 * METRICS_POLL_SECONDS
WATCH_SECONDS = env.int("GPUDECK_WATCH_SECONDS", 20)

# Saved logs

LOG_DAYS = env.int("GPUDECK_LOG_DAYS", 90)
LOG_MEBIBYTES = env.int("GPUDECK_LOG_MEBIBYTES", 256)
LOG_SAVES_PER_SECOND = env.float("GPUDECK_LOG_SAVES_PER_SECOND", 10)
if min(LOG_DAYS, LOG_MEBIBYTES, LOG_SAVES_PER_SECOND) <= 0:
    raise SystemExit("GPUDECK_LOG_DAYS, _MEBIBYTES and _SAVES_PER_SECOND must be above 0.")

# History. With 0, it is kept for good.

JOB_DAYS = env.int("GPUDECK_JOB_DAYS", 400)
EVENT_DAYS = env.int("GPUDECK_EVENT_DAYS", 90)
AUDIT_DAYS = env.int("GPUDECK_AUDIT_DAYS", 0)
if not all(0 <= days <= 36_500 for days in (JOB_DAYS, EVENT_DAYS, AUDIT_DAYS)):
    raise SystemExit("GPUDECK_JOB_DAYS, _EVENT_DAYS and _AUDIT_DAYS must be from 0 to 36500.")

# Django

DEBUG = False
SECRET_KEY = env.str("GPUDECK_SECRET_KEY", "") or data_folder.read_secret_key(DATA_DIR)
ALLOWED_HOSTS = env.list("GPUDECK_ALLOWED_HOSTS", default=["localhost", "127.0.0.1"])
ROOT_URLCONF = "dashboard.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "dashboard",
    "models_registry",
    "jobs",
    "nodes",
    "teams",
    "cluster",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "dashboard.apps.StaticFilesConfig",
    "django.forms",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.common.CommonMiddleware",
    "models_registry.mlflow.shortcut.ShortcutMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "teams.middleware.AccessMiddleware",
    "dashboard.errors.RefusalMiddleware",
    "dashboard.limits.RateMiddleware",
]

# Our pages are Jinja2, which renders long tables several times faster. Libraries bring their own
# Django templates. A wheel carries `templates/` and `static/` inside the `dashboard` package.
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.jinja2.Jinja2",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "environment": "dashboard.templating.environment",
            "context_processors": ["dashboard.templating.page_context"],
        },
    },
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": ["django.template.context_processors.request"]},
    },
]

FORM_RENDERER = "django.forms.renderers.TemplatesSetting"

STATIC_URL = "/static/"
STATIC_ROOT = DATA_DIR / "static"
STATICFILES_DIRS = list(BASE_DIR.glob("static"))
STORAGES: dict[str, dict[str, object]] = {
    "default": {
        "BACKEND": "django.core.files.storage.FileSystemStorage",
        "OPTIONS": {"location": DATA_DIR / "files", "allow_overwrite": True},
    },
    "staticfiles": {"BACKEND": "servestatic.storage.CompressedStaticFilesStorage"},
}
if _bucket := env.str("GPUDECK_S3_BUCKET", ""):  # boto3 reads its own AWS_ variables for the rest
    _name, _, _folder = _bucket.removeprefix("s3://").strip("/").partition("/")
    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {"bucket_name": _name, "location": _folder},
    }

DATABASES = {"default": env.db_url_config(env.str("DATABASE_URL", "") or "sqlite://")}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    if DATABASES["default"]["NAME"] == ":memory:":
        DATABASES["default"]["NAME"] = DATA_DIR / "gpudeck.sqlite3"
    DATABASES["default"]["CONN_MAX_AGE"] = None
    CELERY_DB_REUSE_MAX = 10**9  # opening the file costs more than most tasks do
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": (
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA mmap_size=1000000000"
        ),
    }
else:
    DATABASES["default"]["OPTIONS"] = {
        "pool": {"min_size": 1, "max_size": 20, "timeout": 10, "reconnect_timeout": 8},
        "connect_timeout": 5,
        # A server that vanishes, as in a failover, closes no connection.
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 20_000,
        # Nor does a frozen process of ours let go of its row locks.
        "options": "-c idle_in_transaction_session_timeout=20s"
        # Its defaults are for spinning disks and long reports, and turn lookups into scans.
        " -c random_page_cost=1.1 -c jit=off",
        **DATABASES["default"].get("OPTIONS", {}),
    }
    DATABASES["default"]["ENGINE"] = "core.postgresql"

REDIS_URL = env.str("REDIS_URL", "redis://localhost:6379")
if REDIS_URL.startswith("rediss://") and "ssl_cert_reqs=" not in REDIS_URL:
    # Celery would otherwise accept any certificate.
    REDIS_URL += ("&" if "?" in REDIS_URL else "?") + "ssl_cert_reqs=required"
CACHES = {
    "default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": REDIS_URL}
}
CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [REDIS_URL]},
    }
}

CELERY_BROKER_URL = REDIS_URL
# Without these, sending to a Redis that has vanished, as in a failover, waits for ever.
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_timeout": 5, "socket_connect_timeout": 5}
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

METRICS_TOKEN = env.str("GPUDECK_METRICS_TOKEN", "").strip()

if (_log_format := env.str("GPUDECK_LOG_FORMAT", "plain")) not in ("plain", "json"):
    raise SystemExit("GPUDECK_LOG_FORMAT is plain or json.")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"},
        "json": {"()": "core.json_logs.JsonFormatter"},
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": _log_format}},
    "root": {"handlers": ["console"], "level": env.str("GPUDECK_LOG_LEVEL", "WARNING")},
    "loggers": {
        "core.election": {"level": "INFO"},
        "django": {"level": "ERROR"},
        "urllib3": {"level": "ERROR"},
        "apprise": {"propagate": False},  # its messages may quote a destination's URL
    },
}

# Who is asking

AUTH_USER_MODEL = "teams.User"
AUTHENTICATION_BACKENDS = ["teams.sessions.AuthenticationBackend"]
SESSION_ENGINE = "teams.sessions"
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
ACCOUNT_ADAPTER = "teams.sign_in.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
CSRF_FAILURE_VIEW = "dashboard.errors.csrf_failure"
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "overview"
PASSWORD_RESET_TIMEOUT = 3 * 24 * 60 * 60  # the life of an invitation, too

REQUESTS_PER_MINUTE = max(env.int("GPUDECK_REQUESTS_PER_MINUTE", 6000), 1)
SOCKETS_PER_USER = env.int("GPUDECK_SOCKETS_PER_USER", 200)

SSO_ISSUER = env.str("GPUDECK_SSO_ISSUER", "").rstrip("/")
SSO_GROUPS_CLAIM = env.str("GPUDECK_SSO_GROUPS_CLAIM", "groups")
SSO_TOKEN_DAYS = env.int("GPUDECK_SSO_TOKEN_DAYS", 14)
if not 1 <= SSO_TOKEN_DAYS <= 366:
    raise SystemExit("GPUDECK_SSO_TOKEN_DAYS must be from 1 to 366.")
SOCIALACCOUNT_ADAPTER = "teams.sso.SsoAdapter"
SOCIALACCOUNT_PROVIDERS = {}
if SSO_ISSUER:
    SOCIALACCOUNT_PROVIDERS["openid_connect"] = {
        "APP": {
            "provider_id": "sso",
            "client_id": env.str("GPUDECK_SSO_CLIENT_ID"),
            "secret": env.str("GPUDECK_SSO_CLIENT_SECRET"),
            "settings": {"server_url": SSO_ISSUER, "oauth_pkce_enabled": True},
        },
        "SCOPE": env.str("GPUDECK_SSO_SCOPES", "openid profile email").replace(",", " ").split(),
    }

PUBLIC_URL = env.str("GPUDECK_PUBLIC_URL", "").strip().rstrip("/").lower()
# We speak no TLS ourselves, so with an https address there is a proxy.
PROXY_COUNT = env.int("GPUDECK_PROXY_COUNT", int(PUBLIC_URL.startswith("https://")))
if PUBLIC_URL:
    _public = urlsplit(PUBLIC_URL)
    if _public.scheme not in ("http", "https") or not _public.hostname or _public.path:
        raise SystemExit("GPUDECK_PUBLIC_URL needs a scheme and no path: https://gpus.example.com")
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
    if _public.scheme == "https":
        ACCOUNT_DEFAULT_HTTP_PROTOCOL = "https"
        CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = True
        SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
        SECURE_SSL_REDIRECT = True
        SECURE_SSL_HOST = _public.netloc
        SECURE_REDIRECT_EXEMPT = ["^(health|ready|metrics)$"]  # asked from inside the cluster
        SECURE_HSTS_SECONDS = 180 * 24 * 60 * 60
        # HSTS for subdomains, and preloading, are for the domain's owner to decide.
        SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

# For links in mail and chat. `gpudeck up` sets the second to where it listens.
SITE_URL = PUBLIC_URL or env.str("GPUDECK_LOCAL_URL", "http://localhost:8000")

_mail_url = env.str("GPUDECK_EMAIL_URL", "").strip()
SENDS_MAIL = bool(_mail_url)
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("GPUDECK_EMAIL_FROM", "") or f"gpudeck@{urlsplit(SITE_URL).hostname}"
if SENDS_MAIL:
    _ports = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}
    if (_scheme := urlsplit(_mail_url).scheme) not in _ports or not urlsplit(_mail_url).hostname:
        raise SystemExit("GPUDECK_EMAIL_URL starts with smtp://, smtp+tls:// or smtp+ssl://.")
    globals().update(env.email_url_config(_mail_url))
    EMAIL_PORT = urlsplit(_mail_url).port or _ports[_scheme]

# Ports do not separate cookies, so these names keep clear of other programs on the same host.
SESSION_COOKIE_NAME = "gpudeck_session"
CSRF_COOKIE_NAME = "gpudeck_csrf"

TENSORBOARD_DOMAIN = env.str("GPUDECK_TENSORBOARD_DOMAIN", "").strip(" *.").lower()
if TENSORBOARD_DOMAIN:
    if not PUBLIC_URL.startswith("https://") or {"/", ":"} & set(TENSORBOARD_DOMAIN):
        raise SystemExit(
            "GPUDECK_TENSORBOARD_DOMAIN is a bare domain, and needs an https GPUDECK_PUBLIC_URL."
        )
    # Pages on a neighbouring host can plant any cookie, except one with this prefix.
    SESSION_COOKIE_NAME = f"__Host-{SESSION_COOKIE_NAME}"
    CSRF_COOKIE_NAME = f"__Host-{CSRF_COOKIE_NAME}"

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
        "object-src": [NONE],
    }
}

# The REST API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "teams.tokens.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["core.rest.JsonParser"],
    "DEFAULT_RENDERER_CLASSES": ["core.rest.JsonRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "core.rest.handle_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "GPUDeck",
    "DESCRIPTION": "ML jobs and GPU nodes on Kubernetes.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "POSTPROCESSING_HOOKS": [],  # the default one renames enums, and fails on those with no type
}
