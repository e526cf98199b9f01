"""Which addresses a redirect may lead to. It decides; it looks nothing up and connects nowhere."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_NAT64 = ip_network("64:ff9b::/96")


def _reached(text: str) -> IPv4Address | IPv6Address:
    """An IPv6 address that wraps an IPv4 one leads wherever that does."""
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    is_site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or is_site_local)


def redirect_refusal(visited: Sequence[str], targets: Sequence[str]) -> str | None:
    """Why a fetch that has been to `visited` must not go on to a host with these addresses."""
    earlier = [_reached(address) for address in visited]
    for target in map(_reached, targets):
        # Cloud machines hand out credentials on a link-local address, to private hosts too.
        if target.is_link_local and not all(address.is_link_local for address in earlier):
            return f"it leads to the link-local address {target}"
        if not _is_public(target) and any(map(_is_public, earlier)):
            return f"it leads from a public address to the private address {target}"
    return None
