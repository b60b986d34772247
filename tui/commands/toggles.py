"""Who answers, and how the request is made."""

from dataclasses import replace

from ...base.catalogue import LANGUAGES, language, tr, use_language
from ...base.errors import InputError
from ...core.chat.branches import resend_unadapted
from ...core.protocols import PROTOCOLS
from ...core.protocols.offer import MODES
from ...core.vendors.vendor import LOCAL, PRACTICE, Vendor
from ..app import Toolglass
from ..dialogs.form import Form, FormField
from ..dialogs.picker import Option, Picker
from .arguments import one_of, switch, whole_number


def _readiness(vendor: Vendor) -> tuple[str, str]:
    if vendor.name in (PRACTICE, LOCAL):
        return tr("toggle.needs-no-key"), "ok"
    if vendor.fault:
        return f"✗ {vendor.fault}", "error"
    if not vendor.hosted:
        return tr("toggle.on-this-machine", host=vendor.url.split("/")[2]), "muted"
    return (tr("toggle.ready"), "ok") if vendor.ready else (tr("toggle.set-key", variable=vendor.keys[0]), "muted")


async def vendor(app: Toolglass, name: str) -> None:
    session = app.session
    asked = not name
    if asked:
        vendors = sorted(
            session.config.vendors.values(), key=lambda vendor: not (vendor.key or vendor.name == PRACTICE)
        )
        options = [Option(v.name, v.label, *_readiness(v)) for v in vendors]
        if not (picked := await app.push_screen_wait(Picker(tr("toggle.vendor"), options, session.settings.vendor))):
            return
        name = picked.value
    session.configure(replace(session.settings, vendor=name))
    if session.vendor.ready:
        return
    if session.vendor.fault:
        app.flash(session.vendor.fault, "warning")
        return
    app.flash(tr("toggle.needs-key", vendor=session.vendor.label, variable=session.vendor.keys[0]), "warning")
    if asked:
        await key(app, "")


async def key(app: Toolglass, typed: str) -> None:
    session, chosen = app.session, app.session.vendor
    if typed:
        app.prompt.set_history(app.prompt.sent[:-1])
        raise InputError("vendor.key-alone")
    if chosen.name in (PRACTICE, LOCAL):
        raise InputError("vendor.needs-no-key", name=chosen.name)
    about = tr("toggle.key-goes-to", host=chosen.url.split("/")[2])
    if chosen.keys:
        about += tr("toggle.or-set", variable=chosen.keys[0])
    keys = {"enter": tr("toggle.use-key"), "ctrl+s": tr("toggle.save-key")}
    form = Form(tr("toggle.key-for", vendor=chosen.label), [FormField(about, masked=True)], keys)
    if (filled := await app.push_screen_wait(form)) and (secret := filled[1][0].strip()):
        session.config.set_key(chosen.name, secret)
        if filled[0] == "ctrl+s":
            session.config.home.save_key(chosen.url, secret)
        app.flash(tr("toggle.key-saved" if filled[0] == "ctrl+s" else "toggle.key-set"))


async def model(app: Toolglass, name: str) -> None:
    session = app.session
    if not name:
        known = [
            Option(known, known) for known in dict.fromkeys((session.settings.model, session.vendor.model)) if known
        ]
        title = tr("toggle.model", vendor=session.vendor.label)
        picker = Picker(title, known, session.settings.model, takes_typed=True)

        async def fetch() -> None:
            try:
                picker.update(known, tr("toggle.listing"))
                listed = await session.client.models(
                    session.config.ready_vendor(session.settings.vendor), session.settings.protocol
                )
                picker.update([Option(model, model) for model in sorted(listed)] or known)
            except InputError as error:
                picker.update(known, tr("toggle.no-list", error=error))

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
            Option(p.name, p.title, p.path + ("" if p.name in served else tr("toggle.not-served")))
            for p in PROTOCOLS.values()
        ]
        if not (
            picked := await app.push_screen_wait(Picker(tr("toggle.protocol"), options, session.settings.protocol))
        ):
            return
        name = picked.value
    session.configure(replace(session.settings, protocol=one_of(name, PROTOCOLS)))


async def tool_choice(app: Toolglass, name: str) -> None:
    session = app.session
    if not name:
        options = [Option(mode, mode, tr(f"toggle.choice-{mode}")) for mode in MODES]
        options += [Option(tool, tool, tr("toggle.choice-named")) for tool in session.toolbox.offered]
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
        app.flash(tr("toggle.no-switch", model=session.settings.model), "warning")


async def strict(app: Toolglass, word: str) -> None:
    app.session.configure(replace(app.session.settings, strict=switch(word, app.session.settings.strict)))


async def adapt(app: Toolglass, word: str) -> None:
    app.session.configure(replace(app.session.settings, adapt=switch(word, app.session.settings.adapt)))


async def unadapted(app: Toolglass, number: str) -> None:
    conversation = app.session.conversation
    adapted = [exchange for exchange in conversation.exchanges if exchange.record.adapted]
    if not adapted:
        raise InputError("vendor.none-adapted")
    asked = conversation.exchange_numbered(whole_number(number, 1, conversation.last_number)) if number else None
    await resend_unadapted(app.session, asked or adapted[-1])


async def offline(app: Toolglass, word: str) -> None:
    session = app.session
    session.configure(replace(session.settings, offline=switch(word, session.settings.offline)))
    notice = tr("toggle.samples" if session.settings.offline else "toggle.live-weather")
    if session.settings.offline and session.vendor.hosted:
        notice += tr("toggle.also-practice")
    app.flash(notice)


async def max_rounds(app: Toolglass, number: str) -> None:
    app.session.configure(replace(app.session.settings, max_rounds=whole_number(number, 1, 1000)))
    app.flash(tr("toggle.max-rounds", count=app.session.settings.max_rounds))


async def lang(app: Toolglass, name: str) -> None:
    chosen = one_of(name, LANGUAGES) if name else next(other for other in LANGUAGES if other != language())
    use_language(chosen)
    app.session.config.home.remember(lang=chosen)
    app.session.choose_language(chosen)
    app.panes.reset()
    app.flash(tr("toggle.language" if app.session.settings.lang == chosen else "toggle.screen-language"))
