"""Models on the Hugging Face Hub, named as hf://owner/repo/file.onnx."""

import re
from urllib.parse import unquote

from boxcull.extras import requires

SCHEME = "hf://"
_ADDRESS = re.compile(
    r"(?P<repo>[^/@]+/[^/@]+)(?:@(?P<early>[^/]+))?/(?P<file>.+?\.(?i:onnx|ort))(?:@(?P<late>.+))?"
)


def download(address: str) -> str:
    """The path of that one file in huggingface_hub's cache."""
    parts = _ADDRESS.fullmatch(address.removeprefix(SCHEME))
    if not parts or (parts["early"] and parts["late"]) or ".." in re.split(r"[/\\]", parts["file"]):
        raise ValueError(
            f"{address!r} does not name an ONNX file: write hf://owner/repo/file.onnx, "
            "or hf://owner/repo@revision/file.onnx"
        )
    with requires("models"):
        import huggingface_hub
        from huggingface_hub import errors
    revision = unquote(parts["early"] or parts["late"] or "") or None
    try:
        return str(huggingface_hub.hf_hub_download(parts["repo"], parts["file"], revision=revision))
    # What fails in transit depends on the HTTP library that this version uses.
    except Exception as error:
        # Each is listed before its base class.
        causes = {
            errors.GatedRepoError: "it is gated, so accept its terms and set HF_TOKEN",
            errors.RepositoryNotFoundError: "check the repository's name, or set HF_TOKEN",
            errors.RevisionNotFoundError: "check the revision",
            errors.LocalEntryNotFoundError: "it is not cached, and the Hub is out of reach or "
            "refuses it, so check the name, the connection and HF_HUB_OFFLINE",
            errors.EntryNotFoundError: "the repository has no such file, so check its path",
        }
        cause = next((text for kind, text in causes.items() if isinstance(error, kind)), None)
        raise OSError(f"cannot get {address!r}: {cause or ' '.join(str(error).split())}") from error
