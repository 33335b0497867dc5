"""What to ask an index for."""

from collections.abc import Sequence

from bot.libraries.profile import Profile
from bot.recipe.model import Recipe
from runners.contract import Model
from runners.cuda import cuda_of

PYPI = "https://pypi.org/simple"


class Listing(Model):
    package: str
    index: str
    flavour_indexes: tuple[str, ...] = ()  # other wheels of the same releases; used where they can be reached
    nightly_package: str | None = None
    nightly_indexes: tuple[str, ...] = ()
    finds_flavours: bool = False  # of CUDA, beside the listed ones
    cuda_driver: str | None = None


def listing_for(
    recipe: Recipe,
    profile: Profile,
    default_index: str,
    flavours: Sequence[str],
    *,
    nightlies: bool,
    driver: str | None = None,
) -> Listing:
    """An index that the recipe names replaces those of the profile."""

    def from_profile(indexes: dict[str, str]) -> tuple[str, ...]:
        return () if recipe.index else tuple(indexes[flavour] for flavour in flavours if flavour in indexes)

    index = recipe.index or default_index
    named = recipe.nightly_index or (recipe.nightly_package and index)
    finds = any(map(cuda_of, flavours)) and not recipe.index and not named
    return Listing(
        package=str(recipe.package),
        index=index,
        flavour_indexes=from_profile(profile.flavour_indexes),
        nightly_package=recipe.nightly_package if nightlies else None,
        nightly_indexes=() if not nightlies else (named,) if named else from_profile(profile.nightly_indexes),
        finds_flavours=finds,
        cuda_driver=driver if finds else None,
    )
