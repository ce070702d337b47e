from io import StringIO

from django.conf import settings
from django.core.management import call_command


def test_the_option_reference_is_what_the_specs_say():
    generated = StringIO()

    call_command("option_reference", stdout=generated)

    assert (settings.BASE_DIR / "docs/reference/options.md").read_text() == generated.getvalue()
