"""The dashboard for the stewards' lead."""

from starlette.responses import Response

from samepatient.server.render import render_console_page
from samepatient.server.site import Call

DAY_COUNT = 30


def show_dashboard(call: Call) -> Response:
    """Queue size and age, decisions by day and steward, and duplicates and data quality by source."""
    now = int(call.site.access.clock() * 1000)
    with call.site.open_queries() as queries:
        statistics = queries.get_dashboard(now, DAY_COUNT)
    figures = call.site.registry.figures()
    return render_console_page(call, "dashboard.html", figures=figures, now=now, day_count=DAY_COUNT, **statistics)
