"""The vendors that this user has, and the key that each may be sent.

They are the shipped ones, then those of `config.toml`, then any relay that a variable names, then `custom`.
A key goes only to an address that its owner chose. `.env` may be someone else's, so it cannot choose for them.
"""

import re
from dataclasses import replace
from urllib.parse import urlsplit

from ...base.catalogue import Phrase, phrase
from ...base.errors import InputError
from ...base.jsontext import Json, parse_object
from ...base.redaction import Secrets
from ..protocols import PROTOCOLS
from ..protocols.protocol import endpoint
from ..vendors.vendor import CUSTOM, PRACTICE, Vendor, define, is_loopback, shipped
from .addresses import base_url, is_at, owner_of, with_path_of
from .home import Home
from .variables import REFERENCE, Variables

CUSTOM_KEY = "LLM_API_KEY"
NOWHERE = "http://unusable.invalid"
"""Stands in for an address that is no URL."""
SENDABLE_KEY = re.compile(r"[!-~]*")


class Directory:
    def __init__(self, tables: Json, variables: Variables, home: Home, secrets: Secrets) -> None:
        self._variables, self._secrets, self._path = variables, secrets, home.config
        self._saved = home.saved_keys()
        self.vendors = dict(shipped())
        self.withheld: dict[str, Phrase] = {}
        """By vendor: why it has no key, though one was given. Said when it is used, so that all else still works."""
        self.faults: dict[str, Phrase] = {}
        """By vendor: what is wrong with its address, headers or other settings. Likewise."""
        for name, table in tables.items():
            self.vendors[name.lower()] = self._from_table(name.lower(), table)
        self._chosen = list(self.vendors.values())
        """At addresses that we ship or the user wrote."""
        self._guard_keys()
        for vendor in self._chosen:
            if not self._follow_relay(vendor):
                variable = next(filter(variables.get, vendor.keys), "")
                self._give_key(vendor, variables.get(variable) if variable else "", variable)
        if variables.get("LLM_BASE_URL"):
            self._add_custom()
        for name in self.vendors:
            self._mark_fault(name)

    def find(self, name: str) -> Vendor:
        wanted = re.sub(r"[.\s]", "", name.lower())
        if found := self.vendors.get(name.lower()) or self.vendors.get(wanted):
            return found
        if wanted == CUSTOM:
            raise InputError("config.no-custom")
        raise InputError("config.no-such-vendor", name=name, names=list(self.vendors))

    def set_key(self, name: str, key: str) -> None:
        """One that the user has typed."""
        if not SENDABLE_KEY.fullmatch(key):
            raise InputError("config.odd-key", source=phrase("config.the-key"))
        self._keep_key(name, key)
        self._mark_fault(name)

    def _keep_key(self, name: str, key: str) -> None:
        self._secrets.add(key)
        self.vendors[name] = replace(self.vendors[name], key=key)
        if key:
            self.withheld.pop(name, None)

    def _mark_fault(self, name: str) -> None:
        self.vendors[name] = replace(self.vendors[name], fault=self.faults.get(name) or self.withheld.get(name))

    def _guard_keys(self) -> None:
        """Also a key that is outranked or withheld must not show, or travel inside a request."""
        for variable in {CUSTOM_KEY, *(variable for vendor in self._chosen for variable in vendor.keys)}:
            for key in (self._variables.in_environment(variable), self._variables.in_file(variable)):
                if not REFERENCE.fullmatch(key):
                    self._secrets.add(key)
        for vendor in self._chosen:
            for secret in vendor.secrets:
                self._secrets.add(secret)

    def _give_key(self, vendor: Vendor, key: str, variable: str) -> None:
        """List the vendor with this key, or else with the one that was saved for its URL."""
        self.vendors[vendor.name] = vendor
        for secret in vendor.secrets:
            self._secrets.add(secret)
        if reference := REFERENCE.fullmatch(key):
            own = reference[1].upper() in vendor.keys and vendor.name != CUSTOM
            key = self._variables.in_environment(reference[1]) if own else ""
            if not own:
                self.withheld[vendor.name] = phrase("config.foreign-reference", variable=variable, other=reference[1])
        if SENDABLE_KEY.fullmatch(key := key or self._saved.get(vendor.url, "")):
            self._keep_key(vendor.name, key)
        else:
            odd = phrase("config.odd-key", source=variable or phrase("config.the-key"))
            self.withheld[vendor.name] = self._variables.fault(variable) or odd

    # config.toml

    def _from_table(self, name: str, table: Json) -> Vendor:
        if name in (PRACTICE, CUSTOM):
            raise InputError("config.name-taken", path=self._path, name=name)
        like = self.find(table["like"]) if "like" in table else self.vendors.get(name)
        if "url" in table:
            try:
                url = base_url(table["url"], f"{self._path}: vendors.{name}.url")
            except InputError as error:
                url, self.faults[name] = NOWHERE, error.phrase
            # A server that people run themselves has the same path on any machine.
            owner = like if like and not like.hosted else owner_of(url, shipped().values())
            table = table | {"url": with_path_of(owner, url)}
        elif like is None:
            raise InputError("config.no-url", path=self._path, name=name)
        same_address = like is not None and table.get("url", like.url) == like.url
        if like and same_address and like.name in self.faults:
            self.faults.setdefault(name, self.faults[like.name])
        if "key_variable" in table:
            table = table | {"keys": [table["key_variable"]]}
        elif like and like.name != name and not same_address:
            table = table | {"keys": []}  # behaving like a vendor earns no right to its key
        vendor = define(name, table, like)
        inherited = like.headers if like and same_address else {}
        own = {header.lower(): self._header(name, header, value) for header, value in table.get("headers", {}).items()}
        return replace(vendor, headers=inherited | own, hosts=like.hosts if like and same_address else ())

    def _header(self, vendor: str, name: str, written: str) -> str:
        place = f"{self._path}: vendors.{vendor}.headers.{name}"
        for variable in REFERENCE.findall(written):
            if not self._variables.get(variable):
                self.faults[vendor] = phrase("config.header-unset", place=place, variable=variable)
        value = REFERENCE.sub(lambda reference: self._variables.get(reference[1]), written)
        if not re.fullmatch(r"[ -~]*", value):
            self.faults[vendor] = phrase("config.odd-header", place=place)
        return value

    # OPENAI_BASE_URL and its like

    def _follow_relay(self, vendor: Vendor) -> bool:
        """Move the vendor itself to the relay, so that nothing which names it can take the relay's key elsewhere."""
        variables = self._variables
        for maker in shipped().values():
            if vendor.name != maker.name and not (set(vendor.keys) & set(maker.keys) and is_at(maker, vendor.url)):
                continue
            in_environment = filter(variables.in_environment, maker.url_variables)
            if not (source := next(in_environment, "") or next(filter(variables.in_file, maker.url_variables), "")):
                continue
            try:
                url = self._relay_url(maker, source)
            except InputError as error:  # the variable may be meant for another program
                self.faults[vendor.name] = variables.fault(source) or error.phrase
                if variables.get(maker.keys[0]):
                    self.withheld[vendor.name] = self.faults[vendor.name]
                self.vendors[vendor.name] = replace(vendor, keys=())
            else:
                self._move(vendor, maker, url, source)
            return True
        return False

    def _relay_url(self, maker: Vendor, source: str) -> str:
        url = base_url(self._variables.get(source), source)
        if not urlsplit(url).path.endswith(maker.sdk_path):
            url = endpoint(url, maker.sdk_path)
        return with_path_of(owner_of(url, shipped().values()), url)

    def _move(self, vendor: Vendor, maker: Vendor, url: str, source: str) -> None:
        variables, variable = self._variables, maker.keys[0]
        mine, filed = variables.in_environment(variable), variables.in_file(variable)
        if filed.upper() == f"${{{variable}}}":
            filed = ""
        users_choice = bool(variables.in_environment(source))
        trusted = users_choice or is_loopback(url) or is_at(maker, url)
        if users_choice:
            elsewhere = any(variables.in_file(name) not in ("", variables.get(source)) for name in maker.url_variables)
            key = mine or ("" if elsewhere else filed)
        elif is_at(maker, url):
            key = mine or filed
        else:
            key = filed or (mine if trusted else "")
        moved = replace(vendor, url=url, keys=maker.keys) if is_at(maker, url) else _behind_relay(vendor, maker, url)
        if not trusted:
            moved = replace(moved, headers={}, extra_body={})
        if (mine or filed) and not key:
            self.withheld[vendor.name] = phrase("config.key-not-beside", variable=variable, source=source)
        if (mine or filed) not in ("", key):
            moved = replace(moved, keys=())  # an export would name the variable, and so send the other key
        self._give_key(moved, key, variable)

    # LLM_BASE_URL

    def _add_custom(self) -> None:
        variables = self._variables
        try:
            url = base_url(variables.get("LLM_BASE_URL"), "LLM_BASE_URL")
        except InputError as error:
            self.faults[CUSTOM] = variables.fault("LLM_BASE_URL") or error.phrase
            self.vendors = {CUSTOM: Vendor(CUSTOM, CUSTOM, NOWHERE)} | self.vendors
            return
        like = owner_of(url, self._chosen)
        url = with_path_of(like, url)
        extra = parse_object(variables.get("LLM_EXTRA_BODY") or "{}")
        if extra is None:
            extra, self.faults[CUSTOM] = {}, variables.fault("LLM_EXTRA_BODY") or phrase("config.bad-extra-body")
        table: Json = {"title": like.title if like else urlsplit(url).netloc, "url": url, "extra_body": extra}
        table["keys"] = [CUSTOM_KEY] if like and like.keys else []
        if fault := variables.fault("LLM_MODEL"):
            self.faults[CUSTOM] = fault
        elif model := variables.get("LLM_MODEL"):
            table["model"] = model
        custom = define(CUSTOM, table, like)

        trusted = like or is_loopback(url) or variables.in_environment("LLM_BASE_URL")
        key = variables.get(CUSTOM_KEY) if trusted else variables.in_file(CUSTOM_KEY)
        # The vendor that is at this address now. One that moved to a relay took its key along.
        if owner := owner_of(url, self.vendors.values()):
            custom = replace(custom, headers=owner.headers)
            if owner.name in self.faults:
                self.faults[CUSTOM] = self.faults[owner.name]
            if not key or key in [f"${{{variable}}}" for variable in owner.keys]:
                key = owner.key
                if owner.name in self.withheld:
                    self.withheld[CUSTOM] = self.withheld[owner.name]
        self.vendors = {CUSTOM: custom} | self.vendors
        self._give_key(custom, key, CUSTOM_KEY)


def _behind_relay(vendor: Vendor, maker: Vendor, url: str) -> Vendor:
    """A relay speaks what the maker's SDK does, the commonest protocol first, and may serve anyone's models."""
    spoken = [protocol.name for protocol in PROTOCOLS.values() if protocol.sdk == maker.name]
    moved = replace(vendor, title=f"{vendor.title} ({urlsplit(url).netloc})", url=url, keys=maker.keys)
    known = owner_of(url, shipped().values())
    if known and (served := [name for name in known.traits(known.model).protocols if name in spoken]):
        return replace(moved, model=known.model, kind=known.kind, rules=(*known.rules, {"protocols": served}))
    return replace(moved, rules=(*vendor.rules, {"protocols": spoken, "echo": None}))
