"""The names of packages. An error can make a runner install only these: anyone can register another on PyPI."""

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

RENAMED = {
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "PIL": "pillow",
    "cv2": "opencv-python-headless",
    "yaml": "pyyaml",
    "dateutil": "python-dateutil",
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "antlr4": "antlr4-python3-runtime",
    "absl": "absl-py",
    "hydra": "hydra-core",
    "imblearn": "imbalanced-learn",
}
SAME_NAME = """
    accelerate astropy attrs bottleneck cartopy catboost cftime chex click cloudpickle cython dask datasets diffusers
    dill distributed einops equinox expecttest fastparquet flask flax flox fsspec ftfy geopandas gmpy2 gymnasium
    h5netcdf h5py html5lib huggingface_hub hypothesis imageio IPython jax jaxlib jaxtyping jinja2 joblib keras lark
    lightgbm lightning lxml matplotlib ml_collections ml_dtypes mpmath msgpack nc_time_axis netCDF4 networkx nltk numba
    numbagg numcodecs numexpr numpy numpyro omegaconf onnx onnxruntime onnxscript openpyxl opt_einsum optax optree
    packaging pandas patsy peft pint plotly polars pooch psutil pyarrow pydantic pydot pyparsing pyproj pytest
    pytorch_lightning pytz regex requests rich sacremoses safetensors scipy seaborn sentence_transformers sentencepiece
    shapely six soundfile sparse sqlalchemy statsmodels symengine sympy tables tabulate tensorboard tensorflow tf_keras
    threadpoolctl tifffile tiktoken timm tokenizers toolz torch torch_xla torchaudio torchmetrics torchvision tqdm
    transformers triton typing_extensions tzdata xarray xgboost xlrd xlsxwriter zarr
"""
DISTRIBUTIONS = RENAMED | {name: name.lower().replace("_", "-") for name in SAME_NAME.split()}

# What else errors call a package, and the requirement that supplies it.
ALSO_CALLED = {
    "pkg-resources": "setuptools<81",
    "setuptools": "setuptools",
    "distutils": "setuptools",
    "pytorch": "torch",
    "pytables": "tables",
    "netcdf4-python": "netcdf4",
    "protobuf": "protobuf",
}


def requirement_name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)
