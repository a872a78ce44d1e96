"""Ids that sort by time, so that indexes grow at one end, and that a person can type."""

import secrets
import time

_DIGITS = "0123456789abcdefghjkmnpqrstvwxyz"


def new_id(random_digits: int = 6) -> str:
    bits = 5 * random_digits
    number = (time.time_ns() // 1_000_000) << bits | secrets.randbits(bits)
    return "".join([_DIGITS[number >> shift & 31] for shift in range(40 + bits, -1, -5)])
