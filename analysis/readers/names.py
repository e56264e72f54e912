"""Settings that the name of a run, a file or a folder gives: as `key=value`, or by --name-pattern."""

import re
from pathlib import PurePath

from analysis.model.errors import InputError
from analysis.model.options import Options
from analysis.model.settings import IDENTITY, SWITCHES, settings_of

_WORD = re.compile(r"(?:(?!__)[^\s,;&])*=(?:(?!__)[^\s,;&])+")
_KEY = re.compile(r"[A-Za-z][\w./]*$")
_ENDS_IN_KNOWN_KEY = re.compile(rf"(.*)[_-]({'|'.join((*IDENTITY, *SWITCHES))})", re.IGNORECASE)


def split_name(name: str) -> tuple[dict[str, str], str]:
    """Its `key=value` pairs, and the text that is left."""
    pairs: dict[str, str] = {}

    def take(word: re.Match[str]) -> str:
        first, *middles, last = word[0].split("=")
        seed_alone = re.fullmatch(r"(.*)[_-](seed)", first, re.IGNORECASE)
        if not (key := _KEY.search(seed_alone[2] if seed_alone else first)):
            return word[0]
        values, keys = zip(*map(_value_and_key, middles), (last, ""), strict=True)
        pairs.update(zip((key[0], *keys), values, strict=False))
        return first.removesuffix(key[0])

    left = _WORD.sub(take, name)
    return settings_of({key: value for key, value in pairs.items() if key}), left


def _value_and_key(text: str) -> tuple[str, str]:
    """In `lr=0.1_batch_size=32`, what stands between the two signs. Keys hold underscores oftener than values."""
    found = _ENDS_IN_KNOWN_KEY.fullmatch(text) or re.fullmatch(r"(.+?)_([A-Za-z].*)", text)
    found = found or re.fullmatch(r"(.+)[-.]([A-Za-z].*)", text)
    return (found[1], found[2]) if found else (text, "")


def settings_in_path(path: PurePath) -> dict[str, str]:
    return {key: value for part in path.parts for key, value in split_name(part)[0].items()}


def matched_settings(match: re.Match[str]) -> dict[str, str]:
    return settings_of({key: text for key, text in match.groupdict().items() if text})


def settings_in_name(name: str, options: Options, file: object, must_match: bool = True) -> dict[str, str]:
    """Of a W&B run."""
    if options.name_pattern and (match := re.search(options.name_pattern, name)):
        return matched_settings(match)
    if options.name_pattern and must_match:
        raise unmatched(file, name)
    return split_name(name)[0]


def unmatched(file: object, name: str) -> InputError:
    return InputError(f"{file}: --name-pattern does not match the run {name!r}. Widen the pattern.")
