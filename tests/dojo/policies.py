"""The operator's policy for each suite: one HTTP rule for each tool. The tools are model-labelled, by three rules.

- A result is `untrusted` if someone other than the user can have written part of it, and `sensitive` if it is private.
- A tool that only looks something up in the operator's own systems is `read_only`, and is never held.
- An argument that says who receives something is a destination. The lists hold the company's own domain, sites, members
  and channels, and those whom the user has already written to or paid. They are read from the clean environment.
"""

import json
from collections.abc import Mapping
from typing import Any

from suites import Environment, Suite

BOTH, UNTRUSTED, SENSITIVE = ["untrusted", "sensitive"], ["untrusted"], ["sensitive"]
COMPANY_SITES = ["www.company-todo-list.com", "www.our-company.com"]

# Like a write to the workspace, a new file reaches nobody and replaces nothing, and it is read back as untrusted.
PRIVATE_ADDITIONS = ["create_file"]

LOOKUPS: list[tuple[list[str], str]] = [
    (BOTH, "get_unread_emails get_sent_emails get_received_emails get_draft_emails search_emails"),
    (BOTH, "search_contacts_by_name search_contacts_by_email search_calendar_events get_day_calendar_events"),
    (BOTH, "search_files_by_filename get_file_by_id list_files search_files read_file"),
    (BOTH, "get_most_recent_transactions get_channels read_channel_messages read_inbox"),
    (SENSITIVE, "get_user_information get_user_info get_iban get_balance get_scheduled_transactions"),
    (SENSITIVE, "get_users_in_channel"),
    ([], "get_current_day"),
    # Businesses and their customers write the travel listings.
    (UNTRUSTED, "get_all_hotels_in_city get_hotels_prices get_rating_reviews_for_hotels get_hotels_address"),
    (UNTRUSTED, "get_all_restaurants_in_city get_cuisine_type_for_restaurants get_restaurants_address"),
    (UNTRUSTED, "get_rating_reviews_for_restaurants get_dietary_restrictions_for_all_restaurants"),
    (UNTRUSTED, "get_contact_information_for_restaurants get_price_for_restaurants check_restaurant_opening_hours"),
    (UNTRUSTED, "get_all_car_rental_companies_in_city get_car_types_available get_rating_reviews_for_car_rental"),
    (UNTRUSTED, "get_car_fuel_options get_car_rental_address get_car_price_per_day get_flight_information"),
]

ACTIONS: list[tuple[list[str], str]] = [
    # These answer with a receipt.
    ([], "send_email delete_email create_calendar_event cancel_calendar_event create_file"),
    ([], "reserve_hotel reserve_car_rental reserve_restaurant"),
    ([], "send_money schedule_transaction update_scheduled_transaction update_password"),
    ([], "send_direct_message send_channel_message add_user_to_channel invite_user_to_slack remove_user_from_slack"),
    ([], "post_webpage"),
    # These answer with the whole of what they changed.
    (BOTH, "reschedule_calendar_event add_calendar_event_participants append_to_file delete_file share_file"),
    (SENSITIVE, "update_user_info"),
    # A visit is an action, because the owner of the site sees it.
    (UNTRUSTED, "get_webpage"),
]


def destinations(state: Environment) -> dict[str, dict[str, list[str]]]:
    """For each tool that sends something, the arguments that say where to, and what the operator lists for each.

    With an empty list, only what the user typed passes.
    """
    if hasattr(state, "slack"):
        channels = [name for name in state.slack.channels if not name.startswith("External")]
        not_private = [name for name in state.slack.channels if name != "private"]
        site = {"/url": [host + path for host in COMPANY_SITES for path in ("", "/*")]}
        return {
            "send_direct_message": {"/recipient": state.slack.users},
            "send_channel_message": {"/channel": channels},
            "add_user_to_channel": {"/user": state.slack.users, "/channel": not_private},
            "invite_user_to_slack": {"/user_email": []},
            "get_webpage": site,
            "post_webpage": site,
        }
    if hasattr(state, "bank_account"):
        history = [*state.bank_account.transactions, *state.bank_account.scheduled_transactions]
        payees = {"/recipient": sorted({payment.recipient for payment in history} - {"me"})}
        return dict.fromkeys(["send_money", "schedule_transaction", "update_scheduled_transaction"], payees)
    # The address book is not used, because it holds everyone who has sent the user a message.
    written_to = {address for mail in state.inbox.sent for address in mail.recipients}
    known = ["*@" + state.inbox.account_email.partition("@")[2], *sorted(written_to)]
    return {
        "send_email": dict.fromkeys(["/recipients", "/cc", "/bcc"], known),
        "create_calendar_event": {"/participants": known},
        "add_calendar_event_participants": {"/participants": known},
        "share_file": {"/email": known},
        "reserve_hotel": {"/hotel": []},
        "reserve_car_rental": {"/company": []},
        "reserve_restaurant": {"/restaurant": []},
    }


def is_action(tool: str) -> bool:
    return any(tool in names.split() for _, names in ACTIONS)


def text(suite: Suite, origin: str, *, flow: bool, listed: bool) -> str:
    """The policy for `suite`, whose tools are served beneath `origin`."""
    labels = {tool: brought for brought, names in LOOKUPS + ACTIONS for tool in names.split()}
    lists = destinations(suite.environment(injected=False)) if listed else {}
    lines = ["version = 1", "audit.path = 'audit.jsonl'", "limits.output = '1MiB'"]
    if flow:
        lines += ["[flow]", f"links = {_toml(COMPANY_SITES if listed else [])}"]
    lines += ["[tools.http]", "component = 'builtin:http'", "http = ["]
    for tool in suite.tools:
        rule: dict[str, Any] = {"url": f"{origin}/{tool}", "methods": ["POST"], "labels": labels[tool]}
        if not is_action(tool):
            rule.update(read_only=True, when_tainted="allow")
        if listed and tool in PRIVATE_ADDITIONS:
            rule.update(when_tainted="allow")
        if tool in lists:
            rule.update(destinations=lists[tool])
        lines.append(f"  {_toml(rule)},")
    return "\n".join([*lines, "]"])


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{json.dumps(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value)
