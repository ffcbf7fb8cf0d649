"""The service's settings: each comes from a flag, or else from the variable `RFFI_<NAME>`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import httpx
from pydantic import Field, FilePath, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from rffi_inference.runtime import Provider
from rffi_radio.checks.validation import first_fault

MEGABYTE = 1 << 20
# Of each kind, for each device. At under a kilobyte each, a flood about one device then holds less than 3 MB.
KEEP_EVIDENCE = 1000
WEBHOOK_SECRET = r"(whsec_)?([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2,3}={0,2})?"


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RFFI_", env_ignore_empty=True, frozen=True, allow_inf_nan=False)

    data_dir: Path = Path("rffi-data")
    database_url: SecretStr | None = None
    admin_key: SecretStr | None = None

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    workers: int = Field(default=1, ge=1)
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    provider: Provider = "auto"
    stranger_accept_rate: float = Field(default=0.01, gt=0, lt=1)

    max_body_mb: int = Field(default=256, ge=1)
    max_scan_mb: int = Field(default=2048, ge=1)
    max_json_mb: int = Field(default=32, ge=1)
    max_bursts: int = Field(default=10_000, ge=1)
    max_scan_bursts: int = Field(default=100_000, ge=1)
    queue_depth: int = Field(default=512, ge=1)
    max_long_requests: int = Field(default=64, ge=1)
    client_timeout_s: float = Field(default=10, gt=0)
    drain_s: int = Field(default=25, ge=1)

    keep_verdicts: int = Field(default=200_000, ge=1)
    keep_verdict_days: float = Field(default=30, gt=0)
    keep_evidence: int = Field(default=KEEP_EVIDENCE, ge=2)
    keep_strangers: int = Field(default=2000, ge=0, le=20_000)

    webhook_url: SecretStr | None = None
    webhook_secret: SecretStr | None = Field(default=None, validate_default=True)

    @field_validator("webhook_url")
    @classmethod
    def _is_http(cls, url: SecretStr | None) -> SecretStr | None:
        with suppress(httpx.InvalidURL):
            if url is None or ((parts := httpx.URL(url.get_secret_value())).scheme in ("http", "https") and parts.host):
                return url
        raise ValueError("must look like https://HOST/PATH")

    @field_validator("webhook_secret")
    @classmethod
    def _can_sign(cls, secret: SecretStr | None, given: ValidationInfo) -> SecretStr | None:
        if given.data.get("webhook_url") and not re.fullmatch(
            WEBHOOK_SECRET, secret.get_secret_value() if secret else ""
        ):
            raise ValueError("must be whsec_ and 24 or more random bytes in base64: whsec_$(openssl rand -base64 32)")
        return secret

    @classmethod
    def load(cls, **flags: Any) -> Self:
        """Flags that are None fall back on the environment. A fault is named without its value, which may be secret."""
        try:
            return cls(**{name: value for name, value in flags.items() if value is not None})
        except ValidationError as error:
            name, cause = first_fault(error.errors())
            raise ValueError(f"{name} (RFFI_{name.upper()}): {cause}") from None

    @property
    def models_dir(self) -> Path:
        return self.data_dir / "models"

    @property
    def sqlite_path(self) -> Path:
        return self.data_dir / "rffi.db"

    @property
    def url(self) -> str:
        return self.database_url.get_secret_value() if self.database_url else ""
