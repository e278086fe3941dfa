"""Shorten a server's usual refusals. The clients print whole requests and responses for them."""

import re

_CAUSES = {
    r"no credentials found in chain": "no S3 credentials were found",
    r"NoSuchBucket": "there is no such bucket",
    r"\b40[13] (Unauthorized|Forbidden)|status: 40[13]\b": "the server refused the credentials",
}


def plain_cause(message: str) -> str | None:
    return next((cause for sign, cause in _CAUSES.items() if re.search(sign, message)), None)
