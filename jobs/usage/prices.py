"""What a GPU-hour costs. Prices apply when usage is read, so also to the past."""

from typing import Annotated, Any

from django import forms
from pydantic import Field, StringConstraints

from core.errors import Refusal
from jobs.usage.models import Account, Books
from nodes import fleet
from teams import audit
from teams.forms import ActionForm, text
from teams.inputs import Input, Line
from teams.models import User

MOST = 10**7


class Prices(Input):
    currency: Annotated[Line, StringConstraints(min_length=1, max_length=12)] = "USD"
    prices: dict[Line, Annotated[float, Field(ge=0, le=MOST)]] = Field(
        {}, max_length=200, description="Of one allocated GPU-hour, by model."
    )


def known_models() -> list[str]:
    counted = Account.objects.filter(level=Account.Level.SITE).values_list("model", flat=True)
    present = (supply.model for supply in fleet.current().supplies)
    return sorted({*counted, *present, *Books.get().prices})


def set_prices(actor: User, given: Prices) -> Prices:
    with audit.recording(actor, "prices.set", "prices", detail=given.model_dump_json()):
        actor.access.check_site_admin("set prices")
        if unknown := sorted(given.prices.keys() - set(models := known_models())):
            known = ", ".join(models) or "none yet"
            raise Refusal(f"“{unknown[0]}” is not a GPU model here: {known}.", field="prices")
        Books.objects.update(currency=given.currency, prices=given.prices)
    return given


class PricesForm(ActionForm):
    currency = text("Currency", required=True)

    def __init__(self, data: Any) -> None:
        books = Books.get()
        super().__init__(data, initial={"currency": books.currency})
        for model in known_models():
            self.fields[f"price:{model}"] = forms.FloatField(
                label=model,
                initial=books.prices.get(model),
                required=False,
                min_value=0,
                max_value=MOST,
                widget=forms.TextInput({"inputmode": "decimal", "placeholder": "No price"}),
            )

    def as_input(self) -> dict[str, Any]:
        typed = dict(self.cleaned_data)
        currency = typed.pop("currency")
        prices = {name.removeprefix("price:"): n for name, n in typed.items() if n is not None}
        return {"currency": currency, "prices": prices}
