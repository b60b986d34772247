"""Who answers, and how the request is made."""

from dataclasses import replace

from ...base.catalogue import LANGUAGES
from ...base.errors import InputError
from ...core.chat.branches import resend_unadapted
from ...core.protocols import PROTOCOLS
from ...core.protocols.offer import MODES
from ...core.vendors.vendor import LOCAL, PRACTICE, Vendor
from ..app import Toolglass
from ..dialogs.form import Form, FormField
from ..dialogs.picker import Option, Picker
from .arguments import one_of, switch, whole_number

CHOICE_MEANINGS = {"auto": "the model decides", "none": "it must not call", "required": "it must call some tool"}


def _readiness(vendor: Vendor) -> tuple[str, str]:
    if vendor.name in (PRACTICE, LOCAL):
        return "● needs no key", "ok"
    if vendor.fault:
        return f"✗ {vendor.fault}", "error"
    if not vendor.hosted:
        return f"◐ on this machine, if it runs at {vendor.url.split('/')[2]}", "muted"
    return ("● ready", "ok") if vendor.ready else (f"○ set {vendor.keys[0]}", "muted")


async def vendor(app: Toolglass, name: str) -> None:
    session = app.session
    asked = not name
    if asked:
        vendors = sorted(
            session.config.vendors.values(), key=lambda vendor: not (vendor.key or vendor.name == PRACTICE)
        )
        options = [Option(v.name, v.title.partition(" (rules")[0], *_readiness(v)) for v in vendors]
        if not (picked := await app.push_screen_wait(Picker("Vendor", options, session.settings.vendor))):
            return
        name = picked.value
    session.configure(replace(session.settings, vendor=name))
    if session.vendor.ready:
        return
    if session.vendor.fault:
        app.flash(session.vendor.fault, "warning")
        return
    app.flash(f"{session.vendor.title} needs a key. Set {session.vendor.keys[0]}, or paste it with /key.", "warning")
    if asked:
        await key(app, "")


async def key(app: Toolglass, typed: str) -> None:
    session, chosen = app.session, app.session.vendor
    if typed:
        app.prompt.set_history(app.prompt.sent[:-1])
        raise InputError("vendor.key-alone")
    if chosen.name in (PRACTICE, LOCAL):
        raise InputError("vendor.needs-no-key", name=chosen.name)
    about = f"Sent only to {chosen.url.split('/')[2]}." + (f" Or set {chosen.keys[0]}." if chosen.keys else "")
    form = Form(
        f"Key for {chosen.title}",
        [FormField(about, masked=True)],
        {"enter": "use until I quit", "ctrl+s": "use and save"},
    )
    if (filled := await app.push_screen_wait(form)) and (secret := filled[1][0].strip()):
        session.config.set_key(chosen.name, secret)
        if filled[0] == "ctrl+s":
            session.config.home.save_key(chosen.url, secret)
        app.flash(
            "The key is saved in a file that only you can read."
            if filled[0] == "ctrl+s"
            else "The key is set, and not saved."
        )


async def model(app: Toolglass, name: str) -> None:
    session = app.session
    if not name:
        known = [
            Option(known, known) for known in dict.fromkeys((session.settings.model, session.vendor.model)) if known
        ]
        picker = Picker(f"Model at {session.vendor.title}", known, session.settings.model, takes_typed=True)

        async def fetch() -> None:
            try:
                picker.update(known, "Asking for the list…")
                listed = await session.client.models(
                    session.config.ready_vendor(session.settings.vendor), session.settings.protocol
                )
                picker.update([Option(model, model) for model in sorted(listed)] or known)
            except InputError as error:
                picker.update(known, f"{error} You can still type an id.")

        listing = None if session.vendor.name == LOCAL else app.run_worker(fetch())
        picked = await app.push_screen_wait(picker)
        if listing:
            listing.cancel()
        if not picked:
            return
        name = picked.value
    session.configure(replace(session.settings, model=name))


async def protocol(app: Toolglass, name: str) -> None:
    session = app.session
    if not name:
        served = session.setup.traits.protocols
        options = [
            Option(p.name, p.title, p.path + ("" if p.name in served else "  not known to work here"))
            for p in PROTOCOLS.values()
        ]
        if not (picked := await app.push_screen_wait(Picker("Protocol", options, session.settings.protocol))):
            return
        name = picked.value
    session.configure(replace(session.settings, protocol=one_of(name, PROTOCOLS)))


async def tool_choice(app: Toolglass, name: str) -> None:
    session = app.session
    if not name:
        options = [Option(mode, mode, CHOICE_MEANINGS[mode]) for mode in MODES]
        options += [Option(tool, tool, "it must call this tool") for tool in session.toolbox.offered]
        if not (picked := await app.push_screen_wait(Picker("tool_choice", options, session.settings.tool_choice))):
            return
        name = picked.value
    session.configure(replace(session.settings, tool_choice=name.lower() if name.lower() in MODES else name))


async def parallel(app: Toolglass, word: str) -> None:
    app.session.configure(replace(app.session.settings, parallel=switch(word, app.session.settings.parallel)))


async def thinking(app: Toolglass, word: str) -> None:
    session, traits = app.session, app.session.setup.traits
    wanted = None if word == "default" else switch(word, session.setup.thinks)
    session.configure(replace(session.settings, thinking=wanted))
    if wanted is not None and wanted != traits.thinks and not (traits.think_on if wanted else traits.think_off):
        app.flash(f"{session.settings.model} has no such switch, so the request will not change.", "warning")


async def strict(app: Toolglass, word: str) -> None:
    app.session.configure(replace(app.session.settings, strict=switch(word, app.session.settings.strict)))


async def adapt(app: Toolglass, word: str) -> None:
    app.session.configure(replace(app.session.settings, adapt=switch(word, app.session.settings.adapt)))


async def unadapted(app: Toolglass, number: str) -> None:
    exchanges = app.session.conversation.exchanges
    adapted = [exchange for exchange in exchanges if exchange.record.adapted]
    if not adapted:
        raise InputError("vendor.none-adapted")
    await resend_unadapted(
        app.session, exchanges[whole_number(number, 1, len(exchanges)) - 1] if number else adapted[-1]
    )


async def offline(app: Toolglass, word: str) -> None:
    session = app.session
    session.configure(replace(session.settings, offline=switch(word, session.settings.offline)))
    also = " With no network at all, also choose /vendor practice." if session.vendor.hosted else ""
    app.flash(
        f"The weather now comes from samples; ctrl+r asks again.{also}"
        if session.settings.offline
        else "The weather is live."
    )


async def max_rounds(app: Toolglass, number: str) -> None:
    app.session.configure(replace(app.session.settings, max_rounds=whole_number(number, 1, 1000)))
    app.flash(f"A turn now stops after {number} rounds.")


async def lang(app: Toolglass, name: str) -> None:
    app.session.configure(
        replace(
            app.session.settings,
            lang=one_of(name, LANGUAGES) if name else "zh" if app.session.settings.lang == "en" else "en",
        )
    )
