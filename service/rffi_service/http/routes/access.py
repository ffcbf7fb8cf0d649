"""How FastAPI routes reach the request that the gateway has authenticated, and say which scope they need."""

from typing import Annotated

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer, SecurityScopes

from rffi_service.http.call import Call

# For the description alone: the gateway has checked the key before any route runs.
KEY = HTTPBearer(scheme_name="key", auto_error=False, description="Each call lists the scope that its key needs")


async def _any_call(request: Request) -> Call:
    return request.scope["call"]


async def _scoped_call(request: Request, needed: SecurityScopes, _: Annotated[object, Depends(KEY)]) -> Call:
    call = await _any_call(request)
    for scope in needed.scopes:
        call.require(scope)
    return call


PublicCall = Annotated[Call, Depends(_any_call)]
IdentifyCall = Annotated[Call, Security(_scoped_call, scopes=["identify"])]
EnrollCall = Annotated[Call, Security(_scoped_call, scopes=["enroll"])]
ReadCall = Annotated[Call, Security(_scoped_call, scopes=["read"])]
AddressesCall = Annotated[Call, Security(_scoped_call, scopes=["addresses"])]
AdminCall = Annotated[Call, Security(_scoped_call, scopes=["admin"])]
