"""The hash by which `PackedIds` finds a name. It is stored, and needs no numerical library."""

from xxhash import xxh32_intdigest


def short_hash(name: str) -> int:
    return xxh32_intdigest(name.encode(errors="surrogatepass"))
