"""Checking what a provider returns. It may be anyone's code, and the journal has to hold all of it."""

import json

import msgspec

from autoimprove.agent.provider import Proposal

MOST_DATA_BYTES = 2**16


def checked_proposal(reply: object) -> Proposal:
    """The reply, or in its place a Proposal whose `error` says what is wrong with it."""
    if not isinstance(reply, Proposal):
        return Proposal(error=f"the provider returned {type(reply).__name__}, where a Proposal was expected")
    if fault := _fault(reply):
        return Proposal(reply.title if isinstance(reply.title, str) else "", error=f"the provider's {fault}")
    return reply


def _fault(proposal: Proposal) -> str | None:
    try:
        msgspec.convert(vars(proposal) | {"data": {}}, Proposal)
        size = len(json.dumps({**proposal.data}, allow_nan=False))
    except msgspec.ValidationError as error:
        return f"reply is malformed: {error}"
    except (TypeError, ValueError, RecursionError) as error:
        return f"`data` is not JSON: {error}"
    if size > MOST_DATA_BYTES:
        return f"`data` is too large: {size} bytes of JSON, of {MOST_DATA_BYTES} at most"
    return None
