"""An inventory: a CSV file of the addresses to enrol, and optionally the device that owns each."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rffi_radio.checks.validation import NAME_PATTERN, check_device_id
from rffi_radio.protocols.addresses import DEV_EUI_BYTES, parse_address

# Headings are compared without case, spaces or punctuation. The first of the device's headings that is there counts.
ADDRESS_HEADINGS = {"address", "mac", "macaddress", "bssid", "devaddr", "deveui"}
DEVICE_HEADINGS = ("deviceid", "device", "id")
NAME_HEADINGS = ("name", "devicename")
DELIMITERS = ",;\t"


class Listed(NamedTuple):
    device_id: str | None  # None where the file gives none
    addresses: list[str]  # a DevEUI comes first, since it lasts
    labels: dict[str, str]


def read_inventory(path: Path) -> dict[str, Listed]:
    """Map each address to its device."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            owners = _owners(file.readlines())
    except UnicodeDecodeError:
        raise ValueError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None
    if not owners:
        raise ValueError(f"{path}: lists no address")
    return owners


def read_devices(path: Path) -> list[Listed]:
    return list({id(device): device for device in read_inventory(path).values()}.values())


def _headings(lines: list[str]) -> tuple[int, str, list[str]]:
    """Return the first line that names an address column: its index, its delimiter and its headings."""
    for index, line in enumerate(lines):
        delimiter = max(DELIMITERS, key=line.count)
        headings = [re.sub(r"[\W_]", "", cell.lower()) for cell in next(csv.reader([line], delimiter=delimiter))]
        if ADDRESS_HEADINGS.intersection(headings):
            return index, delimiter, headings
    raise ValueError("no line heads a column `address`, `mac`, `dev_addr` or `dev_eui`")


def _rows(lines: list[str]) -> Iterator[tuple[int, str | None, str | None, list[str]]]:
    """Yield the line number, device id, name and addresses of each row that has any address."""
    index, delimiter, headings = _headings(lines)
    # Beside a radio's address, a column called `address` is where the device is installed.
    wanted = (ADDRESS_HEADINGS - {"address"}).intersection(headings) or {"address"}
    columns = [next((one for one in known if one in headings), None) for known in (DEVICE_HEADINGS, NAME_HEADINGS)]
    rows = csv.reader(lines[index + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    for row in rows:
        cells = [cell.strip() for cell in row] + [""] * len(headings)
        if texts := [cell for heading, cell in zip(headings, cells, strict=False) if cell and heading in wanted]:
            device, name = (column and cells[headings.index(column)] for column in columns)
            if device is None and name and len(name) <= 128 and re.fullmatch(NAME_PATTERN, name):
                device, name = name, None
            yield index + 1 + rows.line_num, device, name, texts


def _owners(lines: list[str]) -> dict[str, Listed]:
    owners, named = dict[str, Listed](), dict[str | None, Listed]()
    for number, device, name, texts in _rows(lines):
        try:
            addresses = sorted(map(parse_address, texts), key=lambda address: len(address) != 2 * DEV_EUI_BYTES)
        except ValueError as error:
            raise ValueError(f"line {number}: {error}; a spreadsheet must keep that column as text") from None
        listed = owners.get(addresses[0]) or Listed(None, [], {})
        if device is not None:
            try:
                check_device_id(device)
            except ValueError as error:
                raise ValueError(f"line {number}: {error}; free text goes in a column headed `name`") from None
            listed = named.setdefault(device, Listed(device, [], {}))
        for address in addresses:
            if (other := owners.get(address)) is None:
                owners[address] = listed
                listed.addresses.append(address)
            elif other is not listed:
                first, second = other.device_id or other.addresses[0], device or addresses[0]
                raise ValueError(f"line {number}: {address} is listed for both {first} and {second}")
        if name:
            listed.labels["name"] = name
    return owners
