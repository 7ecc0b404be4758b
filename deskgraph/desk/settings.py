"""Everything that `desk.toml` may say, with its default."""

import re
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, PositiveFloat, PositiveInt, TypeAdapter, ValidationError, field_validator, model_validator

from deskgraph.core.masking import Mask
from deskgraph.desk.phrases import checked_phrases
from deskgraph.desk.schema import Table
from deskgraph.desk.tool_settings import BrowserSettings, McpSettings, ToolSettings

Text = Annotated[str, Field(min_length=1)]
Allowance = Annotated[int, Field(ge=0, le=2_000_000_000)]  # It is counted in 32 bits. 0 is no limit.


class WidgetSettings(Table):
    """The `[widget]` table: who may open a chat, and what it shows at first."""

    public: bool = False
    share_page: bool = False
    origins: tuple[str, ...] = ()
    greeting: str = ""
    suggestions: tuple[str, ...] = ()
    labels: dict[str, str] = Field(default_factory=dict)

    @field_validator("origins")
    @classmethod
    def _are_origins(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        for origin in origins:
            if not re.fullmatch(r"https?://[^/\s*]+/?", origin, re.IGNORECASE):
                raise ValueError(f'"{origin}" is not an origin such as "https://www.example.com".')
        return tuple(origin.rstrip("/").lower() for origin in origins)


class Limits(Table):
    """The `[limits]` table: how much one customer may send."""

    token_per_minute: PositiveInt = 30
    address_per_minute: PositiveInt = 120
    queued_turns: Annotated[int, Field(ge=32)] = 64
    streams_per_token: PositiveInt = 20
    visitor_chars_per_minute: Allowance = 400_000
    visitor_chars_per_day: Allowance = 10_000_000
    all_visitors_chars_per_day: Allowance = 300_000_000


class Notices(Table):
    """What the desk itself tells a customer."""

    escalated: Text = "I have asked a person on our team to take over. They will reply here."
    approval: Text = "A person on our team has to approve this first. We will reply here once they have decided."
    still_waiting: Text = "Nobody on our team is free yet. Your messages are saved, and we will reply here."
    confirm: Text = (
        "Please confirm: {summary}\n\nReply yes to go ahead. If you write anything else, it will not be done."
    )
    yes: Text = "Yes"
    no: Text = "No"
    expired: Text = "That was not confirmed in time, so it was not done. Ask again if you still want it."
    overtaken: Text = "I have seen your new message, and will read it before I change anything."

    @field_validator("confirm")
    @classmethod
    def _shows_the_summary(cls, text: str) -> str:
        if "{summary}" not in text:
            raise ValueError("it must hold {summary}, which says what the customer agrees to.")
        return text


class Price(Table):
    """What a million of a model's tokens cost, in the currency of your choice."""

    input: Annotated[float, Field(ge=0)]
    output: Annotated[float, Field(ge=0)]
    cached: Annotated[float, Field(ge=0)] | None = None


class WrapUpStage(Table):
    """One stage of the wrap-up that follows a closing."""

    name: Text
    prompt: Text
    output: Literal["text", "tags", "score"] = "text"
    choices: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _tags_have_choices(self) -> Self:
        if self.output == "tags" and not self.choices:
            raise ValueError('a stage with output = "tags" needs a list of "choices".', self.name)
        return self


class Settings(Table):
    """The whole of `desk.toml`, apart from the tables of channels. docs/settings.md explains each setting."""

    name: Text
    default_agent: Text
    topology: Literal["handoff", "supervisor", "single"] = "handoff"
    identity: Literal["signed_in", "claimed"] = "signed_in"
    max_handoffs: Annotated[int, Field(ge=0, le=100)] = 2
    max_steps: Annotated[int, Field(ge=1, le=1000)] = 12
    merge_bursts: bool = False
    timezone: str = "UTC"

    on_model_failure: Literal["builtin", "human"] = "builtin"
    model_timeout: PositiveFloat = 60
    tool_timeout: PositiveFloat = 30
    turn_timeout: PositiveFloat = 180
    max_output_tokens: PositiveInt | None = None
    history_turns: PositiveInt = 16
    history_chars: Annotated[int, Field(ge=2000)] = 48_000
    check_figures: bool | Literal["log"] = True
    exempt_figures: tuple[re.Pattern[str], ...] = ()

    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    route_confidence: Annotated[float, Field(gt=0, le=1)] = 0.9
    help_url: str = ""

    confirm_within: PositiveFloat = 3600
    wait_notice_after: PositiveFloat = 600
    idle_operator_after: PositiveFloat = 1800
    token_lifetime: PositiveFloat = 86_400
    retention_days: PositiveFloat | None = None
    mask: tuple[re.Pattern[str], ...] = ()
    mask_cards: bool = True

    tools: dict[str, ToolSettings] = Field(default_factory=dict)
    mcp: dict[str, McpSettings] = Field(default_factory=dict)
    browser: BrowserSettings | None = None
    widget: WidgetSettings = WidgetSettings()
    limits: Limits = Limits()
    notices: Notices = Notices()
    phrases: dict[str, Any] = Field(default_factory=dict)
    prices: dict[str, Price] = Field(default_factory=dict)
    wrap_up: tuple[WrapUpStage, ...] = ()

    @property
    def masking(self) -> Mask:
        return Mask(self.mask, self.mask_cards)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, given: str) -> str:
        zones = {name.lower(): name for name in available_timezones()}
        name = given.strip().lower().replace(" ", "_")
        if name in zones:
            return zones[name]
        in_that_city = [zone for key, zone in sorted(zones.items()) if key.endswith(f"/{name}")]
        nearest = in_that_city or [zones[key] for key in get_close_matches(name, zones, n=1)]
        hint = f'Did you mean "{nearest[0]}"?' if nearest else 'Name one such as "Europe/Berlin".'
        raise ValueError(f'there is no time zone "{given[:60]}". {hint}')

    @field_validator("check_figures", mode="before")
    @classmethod
    def _is_on_off_or_log(cls, given: Any) -> Any:
        if str(given).strip().lower() == "log":
            return "log"
        try:
            return TypeAdapter(bool).validate_python(given)
        except ValidationError:
            raise ValueError(f'it is true, false or "log", not {given!r:.60}.') from None

    @field_validator("phrases")
    @classmethod
    def _are_the_engines_lines(cls, given: dict[str, Any]) -> dict[str, Any]:
        return checked_phrases(given)
