"""Reading polygons and neighbor lists from files."""

import os
import zipfile
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError, some
from .files import existing_file, read_text
from .headers import respelled


def read_polygons(path: str | os.PathLike, id: str | None, layer: str | None) -> Any:
    """The GeoDataFrame in a shapefile (zipped or not), GeoJSON or GeoPackage file."""
    import geopandas
    from pyogrio.errors import DataLayerError, DataSourceError

    path = existing_file(path)
    try:
        if path.suffix.lower() == ".zip":
            # GDAL looks only at the top of an archive, and people zip whole folders.
            with zipfile.ZipFile(path) as archive:
                maps = [name for name in archive.namelist() if _is_shapefile(name)]
            names = [Path(name).stem for name in maps]
            chosen = maps[names.index(_choose(names, layer, path))]
            source, layer = f"/vsizip/{path.resolve()}/{chosen}", None
        else:
            names = geopandas.list_layers(path).dropna()["name"].tolist()
            source, layer = str(path), _choose(names, layer, path)
        # A shape too broken to build comes back missing, and is then refused by its id.
        polygons = geopandas.read_file(source, layer=layer, on_invalid="ignore")
    except (DataLayerError, DataSourceError, zipfile.BadZipFile, UnicodeError) as error:
        raise InputError(
            f"Cannot read {path.name!r} as a shapefile, GeoJSON or GeoPackage. A shapefile needs "
            f"its .shx and .dbf files beside it. The reader said: {error}"
        ) from error
    polygons.columns = respelled(polygons.columns, [id])
    return polygons


def read_gal(path: str | os.PathLike) -> tuple[list[str], pd.DataFrame]:
    """The areas of a GAL file, and a row for each neighbor that each one lists.

    libpysal's reader would turn the ids into numbers and lose their leading zeros.
    """
    path = existing_file(path)
    first, _, rest = read_text(path).strip().partition("\n")
    header, words = first.split(), iter(rest.split())
    areas: list[str] = []
    links: list[tuple[str, str]] = []

    def malformed(cause: str) -> InputError:
        return InputError(
            f"{path.name!r} is not a whole GAL file: {cause}. After a header with the number of "
            "areas, each area needs a line with its id and count, and a line of its neighbors."
        )

    # The header is the number of areas alone, or GeoDa's "0 number source id".
    declared = "".join(header[1:2] or header)
    if not declared.isdecimal():
        raise malformed(f"its first line is {first[:40]!r}")
    for area in words:
        count = next(words, "")
        listed = list(islice(words, min(int(count), len(rest)))) if count.isdecimal() else None
        if listed is None or len(listed) < int(count):
            raise malformed(f"it breaks off near {area!r}")
        areas.append(area)
        links += [(area, neighbor) for neighbor in listed]
    if len(areas) != int(declared):
        raise malformed(f"it announces {declared} areas and holds {len(areas)}")
    return areas, pd.DataFrame(links, columns=["area", "neighbor"])


def _is_shapefile(name: str) -> bool:
    # macOS adds a hidden twin of each file that it zips.
    return name.lower().endswith(".shp") and not Path(name).name.startswith("._")


def _choose(names: list[str], layer: str | None, path: Path) -> str:
    if not names:
        raise InputError(
            f"{path.name!r} holds no map. For a table of edges, read it with "
            "tr.read_table(path, id=[first, second]) and pass on the DataFrame."
        )
    if layer is None and len(names) == 1:
        return names[0]
    if layer is None or names.count(layer) != 1:
        raise InputError(f"{path.name!r} has the layers {some(names, 12)}. Choose one with layer=.")
    return layer
