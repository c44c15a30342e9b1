"""Settings, read from `POLYTASTE_*` environment variables."""

from pathlib import Path

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="POLYTASTE_", env_ignore_empty=True, frozen=True)

    home: Path = Path("polytaste-data")
    database_url: str | None = None
    artifacts_url: str | None = None
    api_key: SecretStr | None = None
    admin_key: SecretStr | None = None
    access_log: bool = True
    cluster: str | None = None
    keep_versions: int = Field(default=5, ge=1)
    retrain_hours: float | None = Field(default=None, gt=0, allow_inf_nan=False)
