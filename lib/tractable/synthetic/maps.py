"""Invented geography: outlines cut into irregular areas. Coordinates are in kilometers."""

from collections.abc import Callable, Sequence

import geopandas as gpd
import numpy as np
import shapely
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

from ..errors import require_count

Density = Callable[[np.ndarray], np.ndarray]
Seed = int | np.random.Generator | None

MAX_AREAS = 20_000
CITY_CENTER = (10.8, 8.6)

# fmt: off
_CITY_LIMITS = [
    (2.0, 3.0), (0.6, 7.4), (2.2, 9.0), (0.8, 14.0), (3.8, 15.0), (4.6, 19.0), (10.4, 20.2),
    (12.0, 18.2), (17.2, 19.4), (18.0, 15.6), (21.0, 13.8), (20.4, 8.6),
]
_CITY_SHORE = [
    (20.4, 8.6), (17.4, 7.4), (15.4, 4.6), (14.0, 1.4), (10.0, 1.6), (6.0, 0.8), (2.0, 3.0),
]
_CITY_RIVER = [
    (7.6, 21.0), (8.4, 17.4), (6.6, 14.4), (7.2, 11.4), (8.6, 8.8), (7.6, 5.8), (8.8, 3.2),
    (9.2, 0.0),
]
# fmt: on


def curve(points: Sequence[tuple[float, float]]) -> np.ndarray:
    """Coordinates of a smooth line through the points, such as a shore or a river."""
    return CubicSpline(np.linspace(0, 1, len(points)), points)(np.linspace(0, 1, 12 * len(points)))


def bump(points: np.ndarray, center: tuple[float, float], radius: float) -> np.ndarray:
    """A Gaussian hill of height 1, evaluated at an array of (x, y) rows."""
    return np.exp(-0.5 * np.sum((points - center) ** 2, axis=1) / radius**2)


def centroids(areas: gpd.GeoDataFrame) -> np.ndarray:
    """One (x, y) row per area."""
    return shapely.get_coordinates(shapely.centroid(areas.geometry.to_numpy()))


def tessellate(
    outline: shapely.Geometry,
    n: int,
    *,
    density: Density | None = None,
    id: str = "tract",
    prefix: str = "T",
    seed: Seed = None,
) -> gpd.GeoDataFrame:
    """Cut an outline into ``n`` irregular polygons with about six neighbors each.

    Args:
        outline: A polygon, with or without holes, or several that do not touch.
        n: The number of areas.
        density: Takes an array of (x, y) rows and gives the relative number of areas per unit of
            land at each. Uniform by default.
        id: The name of the column of ids.
        prefix: The start of each id. The rest is a number that rises from south to north.
        seed: A seed or a random generator.

    Returns:
        The ids and polygons, with ``attrs["synthetic"]`` set so that maps say what they show.
    """
    require_count(n, "n", shapely.get_num_geometries(outline), MAX_AREAS)
    density = density or (lambda points: np.ones(len(points)))
    rng = np.random.default_rng(seed)
    # Spare cells are merged away, which leaves shapes less regular than Voronoi's.
    sites = _spread_sites(outline, n + n // 2 + 5, density, rng)
    polygons = _merge_smallest(_cells(outline, sites, rng), n, density)
    areas = gpd.GeoDataFrame(geometry=sorted(polygons, key=lambda polygon: polygon.centroid.y))
    areas.insert(0, id, [f"{prefix}{k:0{len(str(n))}}" for k in range(1, n + 1)])
    areas.attrs["synthetic"] = True
    return areas


def city(n: int = 384, *, seed: Seed = None) -> gpd.GeoDataFrame:
    """An invented city of ``n`` tracts, smallest downtown, on both banks of a bridged river.

    Args:
        n: The number of tracts. They form one connected map.
        seed: A seed or a random generator. It changes the tracts, not the city limits.

    Returns:
        Columns ``tract`` and ``geometry``, in kilometers.
    """
    land = shapely.Polygon([*_CITY_LIMITS, *curve(_CITY_SHORE)[1:-1]])
    river = shapely.LineString(curve(_CITY_RIVER))
    bridges = shapely.union_all([shapely.box(0, y, 25, y + 0.12) for y in (4, 7, 8.5, 10, 13, 17)])
    return tessellate(
        land - (river.buffer(0.13) - bridges),
        n,
        density=lambda points: (
            1 + 3 * bump(points, CITY_CENTER, 5) + 6 * bump(points, CITY_CENTER, 2)
        ),
        seed=seed,
    )


def _spread_sites(
    outline: shapely.Geometry, count: int, density: Density, rng: np.random.Generator
) -> np.ndarray:
    """Points that follow the density, evened out by a few steps of Lloyd's algorithm."""
    land = gpd.GeoSeries([outline]).sample_points(30 * count, rng=rng).get_coordinates().to_numpy()
    weight = density(land)
    sites = rng.choice(land, count, replace=False, p=weight / weight.sum())
    for _ in range(2):
        nearest = KDTree(sites).query(land)[1]
        mass = np.bincount(nearest, weight)
        moments = np.column_stack([np.bincount(nearest, weight * axis) for axis in land.T])
        sites = moments[mass > 0] / mass[mass > 0, None]
    return sites


def _cells(outline: shapely.Geometry, sites: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The faces into which gently bent Voronoi borders cut the outline."""
    width = np.sqrt(outline.area / len(sites))
    frame = outline.envelope.buffer(width)
    borders = shapely.voronoi_polygons(shapely.MultiPoint(sites), extend_to=frame, only_edges=True)
    waves, phases = rng.normal(0, 4 / width, (2, 8)), rng.uniform(0, 2 * np.pi, 8)
    shifts = rng.normal(0, width / 70, (8, 2))
    bent = shapely.transform(
        shapely.segmentize(borders, width / 4),
        # Rounding keeps the borders that meet at a corner on exactly the same point.
        lambda points: np.round(points + np.sin(points @ waves + phases) @ shifts, 9),
    )
    # Faces built from one set of lines share their vertices exactly, as contiguity requires.
    faces = shapely.get_parts(shapely.polygonize([shapely.union(bent, outline.boundary)]))
    return faces[shapely.contains(outline, shapely.point_on_surface(faces))]


def _merge_smallest(cells: np.ndarray, n: int, density: Density) -> np.ndarray:
    """Join the least populous cell to the one along its longest border, until ``n`` remain."""
    mass = shapely.area(cells) * density(shapely.get_coordinates(shapely.centroid(cells)))
    # The tree holds the cells as they began, and ``owner`` says which cell each is now part of.
    tree, owner = shapely.STRtree(cells), np.arange(len(cells))
    for _ in range(len(cells) - n):
        longest = 0.0
        while longest == 0:  # A cell that is a whole piece of the outline has no one to join.
            smallest = mass.argmin()
            near = tree.query(cells[smallest], predicate="intersects")
            others = np.unique(owner[near])
            borders = shapely.length(shapely.intersection(cells[others], cells[smallest]))
            borders[others == smallest] = 0
            longest, partner = borders.max(), others[borders.argmax()]
            mass[partner] += mass[smallest] if longest else 0
            mass[smallest] = np.inf
        cells[partner], cells[smallest] = shapely.union(cells[partner], cells[smallest]), None
        owner[near[owner[near] == smallest]] = partner
    return cells[~shapely.is_missing(cells)]
