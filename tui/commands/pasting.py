"""A request that is pasted into the input line. It goes to the model as a prompt only if the user says so."""

from ...base.catalogue import Words, tr
from ...base.errors import InputError
from ...base.redaction import Secrets
from ...core.chat.opening import open_found
from ...core.doctor.checker import Checker
from ...core.protocols.captured.requests import Requests, why_no_request
from ..app import Toolglass
from ..dialogs.picker import Option, Picker
from ..modes.chat import ChatMode
from .recordings import which_request


async def offer(app: Toolglass, text: str, requests: Requests) -> None:
    text = Secrets(requests.keys).hide(text)
    app.prompt.set_history([*app.prompt.sent[:-1], app.session.config.secrets.hide(text)])
    choices = ["open", "send", "edit"] if requests.found else ["edit", "send"]
    options = [Option(choice, tr(f"reading.{choice}")) for choice in choices]
    picker = Picker(tr("reading.pasted" if requests.found else "reading.pasted-unread"), options)
    picker.update(options, app.session.config.secrets.hide(str(_verdict(app, requests))))
    picked = await app.push_screen_wait(picker)
    choice = picked.value if picked else "edit"
    if choice == "send":
        app.send_typed(text)
        return
    try:
        if choice == "open" and (number := await which_request(app, requests)):
            await app.enter(lambda: ChatMode(app, open_found(app.session, requests, tr("reading.paste"), {}, number)))
            app.prompt.set_history([*app.prompt.sent, app.session.config.secrets.hide(text)])  # Up brings it back
            app.touch()
            return
    except InputError as error:
        app.flash(str(error), "error")
    app.prompt.fill(app.session.config.secrets.hide(text))


def _verdict(app: Toolglass, requests: Requests) -> Words:
    """The worst that the doctor has to say."""
    if not requests.found and (error := why_no_request(requests, tr("reading.paste"))):
        return error.phrase
    findings = Checker(app.session.config.vendors).requests(requests, "").findings
    if not findings:
        return ""
    at, worst = min(findings, key=lambda found: found[1].severity)
    return f"{at}{worst.phrase}"
