"""Work out an environment's channels, and whether they can be reached."""

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import requests

from forgeline.conda.condarc import Condarc, is_local
from forgeline.conda.credentials import without_credentials
from forgeline.doctor.environment import Environment
from forgeline.util.files import path_of_url

_SECONDS = 5


def channels_of(environment: Environment, condarc: Condarc, default_alias: str) -> tuple[str, ...]:
    """The channels in order of priority: by name where that leads there, else as a folder or a URL.

    The commands in the history give the order. Any other channel that supplied few packages lies over one
    that supplied many.
    """

    def address(channel: str) -> str:
        return without_credentials(condarc.address(channel, default_alias))

    urls = Counter(r.url.rsplit("/", 2)[0] for r in environment.records.values() if "://" in r.url)
    used = {}
    for url, _ in reversed(urls.most_common()):
        name = str(path_of_url(url)) if is_local(url) else condarc.name(url)
        used[address(url)] = name if address(name) == address(url) else url
    # A folder in the history may be relative to anywhere, so only the records can vouch for one.
    folders = {condarc.name(channel) for channel in used.values() if is_local(channel)}
    named = {
        address(channel): channel
        for channel in condarc.expand(environment.history.channels)
        if address(channel) in used or not (is_local(channel) or channel.rpartition("/")[2] in folders)
    }
    first = [key for key in used if key not in named and is_local(key)]
    return tuple((named | used)[key] for key in dict.fromkeys([*first, *named, *used]))


def unreachable(channels: Iterable[str], condarc: Condarc, default_alias: str) -> list[str]:
    """The channels whose servers do not answer. py-rattler would retry them for minutes."""

    def answers(channel: str) -> bool:
        for url in condarc.addresses.get(channel, [condarc.address(channel, default_alias)]):
            if not url.startswith(("http:", "https:")):
                return True
            index = f"{without_credentials(url)}/noarch/repodata.json"
            try:
                requests.head(index, timeout=_SECONDS, proxies=dict(condarc.proxies))
            except requests.exceptions.SSLError:
                pass  # the solver, which has the user's certificates, is the judge of that
            except requests.RequestException:
                continue
            return True
        return False

    channels = list(channels)
    with ThreadPoolExecutor() as pool:
        return [channel for channel, ok in zip(channels, pool.map(answers, channels), strict=True) if not ok]
