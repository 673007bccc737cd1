"""Every setting. Each is also the environment variable NEXTPAPER_<NAME>; see docs/settings.md."""

from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import Field, FilePath, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from nextpaper.errors import InvalidArgument
from nextpaper.rpc.access import is_loopback

Port = Annotated[int, Field(ge=0, le=65535)]
Token = Annotated[str, Field(repr=False, pattern="^[!-~]*$")]
# A URL may hold a password.
Secret = Annotated[str, Field(repr=False)]

_WEB = "NEXTPAPER_WEB_"
_SECRET_CHARACTERS = 16


class _FromEnvironment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="NEXTPAPER_", env_ignore_empty=True, frozen=True)

    @classmethod
    def read(cls, **overrides: Any) -> Self:
        try:
            return cls(**{name: value for name, value in overrides.items() if value is not None})
        except ValidationError as error:
            problem, prefix = error.errors()[0], cls.model_config["env_prefix"]
            where = "".join(f"{prefix}{name}: ".upper() for name in problem["loc"])
            raise InvalidArgument(where + problem["msg"].removeprefix("Value error, ")) from None


class Settings(_FromEnvironment):
    data: Path = user_data_path("nextpaper", appauthor=False)
    server: str = ""

    bundle: Path | None = None
    encoder: str = ""

    host: str = "127.0.0.1"
    port: Port = 50051
    concurrency: int = Field(8, ge=1)
    frontend_token: Token = ""
    admin_token: Token = ""
    tls_certificate: FilePath | None = None
    tls_key: FilePath | None = None
    tls_authority: FilePath | None = None

    metrics_host: str = "127.0.0.1"
    metrics_port: Port | None = None
    metrics_token: Token = ""

    elasticsearch: Secret = ""
    elasticsearch_user: str = ""
    elasticsearch_password: Secret = ""
    elasticsearch_api_key: Secret = ""
    elasticsearch_authority: FilePath | None = None
    opensearch: bool = False
    shards: int = Field(1, ge=1)
    replicas: int = Field(1, ge=0)
    redis: Secret = ""
    prefix: str = Field("nextpaper", pattern="^[a-z0-9][a-z0-9_-]*$", max_length=100)

    corpus: str = ""
    dedup: str = ""
    inference: str = ""
    matcher_application: Token = "matcher"
    matcher_seconds: float = Field(1, gt=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for pair in (
            ("tls_certificate", "tls_key"),
            ("elasticsearch_user", "elasticsearch_password"),
        ):
            if len({bool(getattr(self, name)) for name in pair}) > 1:
                raise ValueError(f"set both {' and '.join(map(variable, pair))}, or neither")
        if self.frontend_token and self.frontend_token == self.admin_token:
            raise ValueError("NEXTPAPER_FRONTEND_TOKEN and NEXTPAPER_ADMIN_TOKEN must differ")
        return self


class WebSettings(_FromEnvironment):
    model_config = SettingsConfigDict(env_prefix=_WEB)

    host: str = "127.0.0.1"
    port: Port = 8080
    reader: str = "me"

    proxy_secret: Token = ""
    user_header: str = "X-Forwarded-User"
    public_url: str = Field(default="", pattern=r"^(https?://[A-Za-z0-9.:\[\]-]+/?)?$")
    allowed_hosts: str = ""

    frontend_token: str = Field(default="", repr=False, validation_alias="NEXTPAPER_FRONTEND_TOKEN")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.proxy_secret:
            if len(self.proxy_secret) < _SECRET_CHARACTERS:
                raise ValueError(f"{_WEB}PROXY_SECRET needs {_SECRET_CHARACTERS} characters")
            if not self.public_url:
                raise ValueError(f"behind a proxy, set {_WEB}PUBLIC_URL to the page's address")
        elif not all(map(is_loopback, [self.host, *self.host_names])):
            raise ValueError(
                f"beyond loopback the page needs an authenticating proxy and {_WEB}PROXY_SECRET"
            )
        return self

    @property
    def origin(self) -> str:
        return self.public_url.rstrip("/").lower()

    @property
    def host_names(self) -> set[str]:
        """The names that the page answers to, besides loopback's."""
        names = [urlsplit(self.origin).hostname or "", *self.allowed_hosts.lower().split(",")]
        return {name.strip() for name in names} - {""}

    @property
    def local_reader(self) -> str | None:
        """Whom the page serves without a login. Tokens say that not all local users are trusted."""
        locked = self.frontend_token and "reader" not in self.model_fields_set
        return None if self.proxy_secret or locked else self.reader


class HarvestSettings(_FromEnvironment):
    arxiv_url: str = "https://oaipmh.arxiv.org/oai"
    europepmc_url: str = "https://www.ebi.ac.uk/europepmc/webservices/rest/search"
    openalex_url: str = "https://api.openalex.org/works"
    openalex_api_key: SecretStr = SecretStr("")


def variable(setting: object) -> str:
    return f"NEXTPAPER_{setting}".upper()
