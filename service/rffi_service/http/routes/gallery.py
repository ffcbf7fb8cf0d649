"""`/gallery`: the fleet as a whole."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from rffi_matching.check import GalleryCheck, check_gallery
from rffi_matching.fingerprints import Fingerprints
from rffi_service.http.openapi import refusals
from rffi_service.http.routes.access import AdminCall

router = APIRouter(tags=["gallery"])


class Map(BaseModel):
    protocol: str
    receiver: str
    setting: str
    points: dict[str, tuple[float, float]] = Field(description="By device id")


class Maps(BaseModel):
    maps: list[Map]


@router.get("/gallery/map")
async def draw_map(call: AdminCall) -> Maps:
    """Place each device along the two directions in which fingerprints differ most, for each receiver and setting."""
    recognisers = call.worker.snapshots.snapshot.recognisers

    def draw() -> Maps:
        maps = []
        for protocol, recogniser in recognisers.items():
            for context, scorer in recogniser.gallery.scorers.items():
                own = [
                    template for template in scorer.templates if template.context == context and not template.retired
                ]
                if not own:
                    continue
                places = scorer.space.project(Fingerprints.join(template.mean for template in own).values)[:, :2]
                points = dict(zip((template.device_id for template in own), places.round(3).tolist(), strict=True))
                maps.append(Map(protocol=protocol, **context._asdict(), points=points))
        return Maps(maps=maps)

    return await call.worker.compute(draw)


@router.get("/gallery/check", responses=refusals(429))
async def check(call: AdminCall) -> dict[str, GalleryCheck]:
    """Estimate each protocol's error rates on the enrolled devices, and list those that cannot be told apart."""
    recognisers = call.worker.snapshots.snapshot.recognisers
    with call.worker.long_request():
        return await call.worker.compute(
            lambda: {name: check_gallery(recogniser.gallery) for name, recogniser in recognisers.items()}
        )
