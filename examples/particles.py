"""Particles in orbit round a star: structure-of-arrays views, stepped inside a region.

The particles are declared as records and stored as one NumPy column a field. Each step makes
several temporary arrays, which come from the arena and are gone when it returns, so the next
step reuses the same memory.
"""

from dataclasses import dataclass

import numpy as np

from scopeguard import BorrowError, region, region_stats, scoped, soa

COUNT = 20_000
STEPS = 200
TICK = 0.01


@dataclass
class Particle:
    x: float
    y: float
    vx: float
    vy: float


def make_disc(count: int) -> soa.Table[Particle]:
    """Particles on circular orbits, spread along a spiral."""
    particles = soa.allocate(Particle, count)
    radius, angle = np.linspace(1.0, 2.0, count), np.arange(count) * 2.4
    with scoped(particles.write()) as rows:
        rows.x, rows.y = radius * np.cos(angle), radius * np.sin(angle)
        rows.vx, rows.vy = -rows.y / radius**1.5, rows.x / radius**1.5
    return particles


@region
def step(particles: soa.Table[Particle]) -> None:
    """One leapfrog step, on whole columns."""
    with scoped(particles.write()) as rows:
        rows.x += rows.vx * (TICK / 2)
        rows.y += rows.vy * (TICK / 2)
        pull = TICK / np.hypot(rows.x, rows.y) ** 3
        rows.vx -= rows.x * pull
        rows.vy -= rows.y * pull
        rows.x += rows.vx * (TICK / 2)
        rows.y += rows.vy * (TICK / 2)


@region
def mean_energy(particles: soa.Table[Particle]) -> float:
    with scoped(particles.read()) as rows:
        kinetic = (rows.vx**2 + rows.vy**2) / 2
        return float((kinetic - 1 / np.hypot(rows.x, rows.y)).mean())


def boost_every_tenth(particles: soa.Table[Particle], factor: float) -> None:
    """Row by row. The rewrite turns each `rows[i].field` into direct access to its column."""
    with scoped(particles.write()) as rows:
        for i in range(0, len(rows), 10):
            rows[i].vx *= factor
            rows[i].vy *= factor


def main() -> None:
    particles = make_disc(COUNT)
    print(f"energy at the start: {mean_energy(particles):.4f}")
    before = region_stats()
    for _ in range(STEPS):
        step(particles)
    after = region_stats()
    print(f"energy after {STEPS} steps: {mean_energy(particles):.4f}")
    print(f"regions: {after.rewinds - before.rewinds} rewound, {after.retires} retired")

    boost_every_tenth(particles, 1.5)
    print(f"energy after the boost: {mean_energy(particles):.4f}")

    with scoped(particles.read()):
        try:
            step(particles)
        except BorrowError:
            print("no step while something reads the particles")


if __name__ == "__main__":
    main()
