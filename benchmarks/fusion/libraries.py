"""Calls of other people's packages, unedited. The list was fixed before any was measured."""

import importlib

PACKAGES = ("pymap3d", "pvlib", "colour")

_LATITUDE, _LONGITUDE, _HEIGHT = (-80, 80), (-179, 179), (0, 3000)
_ZENITH, _AZIMUTH, _IRRADIANCE, _CELSIUS = (0, 85), (0, 360), (100, 1000), (5, 45)
_TRIPLES = (0.05, 0.95, 3)

# A tuple stands for an array with that range, and perhaps a last axis.
CALLS = {
    "pymap3d.geodetic2ecef": (_LATITUDE, _LONGITUDE, _HEIGHT),
    "pymap3d.ecef2geodetic": ((3e6, 4e6), (3e6, 4e6), (3e6, 4e6)),
    "pymap3d.geodetic2enu": (_LATITUDE, _LONGITUDE, _HEIGHT, 42.0, -82.0, 200.0),
    "pymap3d.aer2enu": (_AZIMUTH, _ZENITH, _HEIGHT),
    "pvlib.irradiance.aoi": (30.0, 180.0, _ZENITH, _AZIMUTH),
    "pvlib.iam.physical": (_ZENITH,),
    "pvlib.temperature.faiman": (_IRRADIANCE, _CELSIUS, (0, 12)),
    "pvlib.pvsystem.calcparams_desoto": (_IRRADIANCE, _CELSIUS, 0.004, 2.6, 5.1, 8e-10, 380.0, 1.0),
    "colour.XYZ_to_Lab": (_TRIPLES,),
    "colour.RGB_to_HSV": (_TRIPLES,),
    "colour.models.eotf_sRGB": (_TRIPLES,),
    "colour.difference.delta_E_CIE2000": ((5, 95, 3), (5, 95, 3)),
}


def function_named(dotted):
    module, _, name = dotted.rpartition(".")
    return getattr(importlib.import_module(module), name)


def arguments_for(dotted, count, numbers):
    def array(lowest, highest, last=None):
        return numbers.uniform(lowest, highest, (count // last, last) if last else count)

    return [array(*each) if isinstance(each, tuple) else each for each in CALLS[dotted]]
