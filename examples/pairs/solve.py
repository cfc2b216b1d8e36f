"""The candidate: counts the pairs of points that lie closer together than a radius."""

from collections import defaultdict

CELL_WIDTH = 12.0  # in radii


def close_pairs(points, radius):
    width = CELL_WIDTH * radius
    cells = defaultdict(list)
    total = 0
    for x, y in points:
        column, row = x // width, y // width
        for across in (-1, 0, 1):
            for up in (-1, 0, 1):
                for other_x, other_y in cells.get((column + across, row + up), ()):
                    total += (x - other_x) ** 2 + (y - other_y) ** 2 < radius**2
        cells[column, row].append((x, y))
    return total
