"""The benchmark's cases for steps that impute, reshape, bin, scale, encode and combine, and for a whole recipe."""

from functools import partial
from types import SimpleNamespace

import category_encoders as ce
import numpy as np
import polars as pl
from feature_engine import creation, discretisation, encoding, imputation, outliers, scaling, transformation
from harness import ANY_FRAME, DATA_FRAMES, Case, Peer, close, matrix
from polars_ds.pipeline import Blueprint
from sklearn import decomposition, impute, preprocessing

import featsmith as fs


def numbers(rows, columns):
    """Ten skewed, positive columns."""
    rng = np.random.default_rng(0)
    return pl.DataFrame({f"n{i}": rng.lognormal(1, 0.5 + i % 10 / 20, rows) for i in range(columns or 10)}), None


def gappy(rows, columns):
    """A tenth of each column is missing."""
    return with_gaps(numbers(rows, columns)[0]), None


def with_gaps(table):
    rng = np.random.default_rng(1)
    return pl.DataFrame([s.clone().scatter(np.flatnonzero(rng.random(len(s)) < 0.1), None) for s in table]).rechunk()


def strings(sizes, rows, columns):
    """Five columns of text with so many levels, some far commoner than others, and labels that depend on them."""
    rng = np.random.default_rng(2)
    table, odds = {}, np.zeros(rows)
    for index in range(columns or 5):
        levels = min(sizes[index % len(sizes)], rows // 100)
        codes = (levels * rng.random(rows) ** 2).astype(int)
        table[f"c{index}"] = pl.Series([f"level_{level:04}" for level in range(levels)]).gather(codes)
        odds += rng.normal(0, 1, levels)[codes] / np.sqrt(columns or 5)
    return pl.DataFrame(table), (rng.random(rows) < 1 / (1 + np.exp(-odds))).astype(int)


few_levels = partial(strings, [10])
many_levels = partial(strings, [10, 30, 100, 300, 1_000])


def gappy_levels(rows, columns):
    return with_gaps(many_levels(rows, columns)[0]), None


def places(rows, _):
    return pl.DataFrame(np.random.default_rng(3).uniform(-80, 80, (rows, 4)), ["a", "b", "c", "d"]), None


def mixed(rows, _):
    (few, y), (many, _) = few_levels(rows, 3), strings([300, 1_000], rows, 2)
    return gappy(rows, None)[0].hstack(few).hstack(many.rename({"c0": "k0", "c1": "k1"})), y


def same_strings(ours, theirs):
    return np.array_equal(ours.to_numpy(), np.asarray(theirs))


def correlated(least):
    """For a peer with its own scale, smoothing or folds."""

    def same(ours, theirs):
        a, b = matrix(ours), matrix(theirs)
        return np.median([np.corrcoef(a[:, i], b[:, i])[0, 1] for i in range(a.shape[1])]) > least

    return same


def same_partition(ours, theirs):
    """For a peer that numbers levels as they come."""
    a, b = matrix(ours), matrix(theirs)
    return all(len({*x}) == len({*z}) == len({*zip(x, z, strict=True)}) for x, z in zip(a.T, b.T, strict=True))


def same_columns(ours, theirs):
    """For a peer that orders its columns in its own way, or rounds otherwise."""
    weights = np.random.default_rng(0).random(len(ours))
    return np.allclose(np.sort(weights @ matrix(ours)), np.sort(weights @ matrix(theirs)), rtol=1e-9)


def sklearn(make, same=close(), frames=ANY_FRAME, **options):  # noqa: B008
    return Peer("scikit-learn", partial(make, **options), same, frames)


def engine(make, same=close(), **options):  # noqa: B008
    return Peer("feature-engine", partial(make, **options), same)


def engine_on_strings(make, same=close(), **options):  # noqa: B008
    """With its columns named, which spares it from trying each as dates."""

    def fit_transform(X, y):
        return make(variables=list(X.columns), **options).fit_transform(X, y)

    return Peer("feature-engine", partial(SimpleNamespace, fit_transform=fit_transform), same)


def encoders(make, same=close(), **options):  # noqa: B008
    return Peer("category_encoders", partial(make, **options), same)


class PolarsDsPipeline:
    def fit_transform(self, X, y):
        numeric = [name for name in X.columns if name.startswith("n")]
        plan = Blueprint(X.with_columns(y=y), target="y").impute(numeric, "median").scale(numeric, "standard")
        plan = plan.one_hot_encode(["c0", "c1", "c2"]).target_encode(["k0", "k1"])
        return plan.materialize().transform(X.with_columns(y=y)).drop("y")


def whole_recipe():
    return fs.Recipe([fs.Impute(fs.numeric()), fs.Scale(), fs.TargetEncode(["k0", "k1"]), fs.OneHot()])


def same_recipe(ours, theirs):
    return sorted(ours.columns) == sorted(theirs.columns) and all(
        np.corrcoef(ours[name], theirs[name])[0, 1] > (0.8 if name.startswith("k") else 1 - 1e-9)
        for name in ours.columns
    )


TEXT = ("rows", *DATA_FRAMES)

CASES = [
    *(
        Case(
            f"Impute {strategy}",
            gappy,
            partial(fs.Impute, strategy=strategy),
            [
                sklearn(impute.SimpleImputer, strategy=strategy),
                engine(imputation.MeanMedianImputer, imputation_method=strategy),
            ],
        )
        for strategy in ("mean", "median")
    ),
    Case(
        "Impute mode",
        gappy_levels,
        fs.Impute,
        [
            sklearn(impute.SimpleImputer, same_strings, ["pandas"], strategy="most_frequent"),
            engine_on_strings(imputation.CategoricalImputer, same_strings, imputation_method="frequent"),
        ],
    ),
    Case(
        "FlagMissing", gappy, fs.FlagMissing, [sklearn(impute.MissingIndicator), engine(imputation.AddMissingIndicator)]
    ),
    Case("Outliers iqr", numbers, fs.Outliers, [engine(outliers.Winsorizer, capping_method="iqr", tail="both")]),
    Case("Outliers zscore", numbers, partial(fs.Outliers, rule="zscore"), [engine(outliers.Winsorizer, tail="both")]),
    Case(
        "Log",
        numbers,
        fs.Log,
        [sklearn(preprocessing.FunctionTransformer, func=np.log1p), engine(transformation.LogCpTransformer, C=1)],
    ),
    *(
        Case(
            f"Power {method}",
            numbers,
            partial(fs.Power, method=method),
            [sklearn(preprocessing.PowerTransformer, close(1e-5), method=method), engine(other, correlated(0.999999))],
        )
        for method, other in (
            ("yeo-johnson", transformation.YeoJohnsonTransformer),
            ("box-cox", transformation.BoxCoxTransformer),
        )
    ),
    # The peer's quantiles are those of 10,000 sampled rows.
    Case("Quantile", numbers, fs.Quantile, [sklearn(preprocessing.QuantileTransformer, close(0.03))]),
    Case(
        "Spline",
        numbers,
        fs.Spline,
        [sklearn(preprocessing.SplineTransformer, knots="quantile", extrapolation="constant")],
    ),
    Case("Binarize", numbers, partial(fs.Binarize, threshold=3), [sklearn(preprocessing.Binarizer, threshold=3)]),
    Case(
        "Bin quantile",
        numbers,
        fs.Bin,
        [
            sklearn(preprocessing.KBinsDiscretizer, correlated(0.999), n_bins=10, encode="ordinal"),
            engine(discretisation.EqualFrequencyDiscretiser),
        ],
    ),
    Case(
        "Bin width",
        numbers,
        partial(fs.Bin, method="width"),
        [
            sklearn(preprocessing.KBinsDiscretizer, n_bins=10, encode="ordinal", strategy="uniform", subsample=None),
            engine(discretisation.EqualWidthDiscretiser),
        ],
    ),
    *(
        Case(f"Scale {method}", numbers, partial(fs.Scale, method=method), [peer])
        for method, peer in {
            "standard": sklearn(preprocessing.StandardScaler),
            "minmax": sklearn(preprocessing.MinMaxScaler),
            "mean": engine(scaling.MeanNormalizationScaler),
            "robust": sklearn(preprocessing.RobustScaler),
            "maxabs": sklearn(preprocessing.MaxAbsScaler),
        }.items()
    ),
    Case(
        "OneHot",
        few_levels,
        fs.OneHot,
        [
            sklearn(preprocessing.OneHotEncoder, frames=TEXT),
            engine_on_strings(encoding.OneHotEncoder, same_columns),
            encoders(ce.OneHotEncoder, same_columns),
        ],
    ),
    Case(
        "Ordinal",
        many_levels,
        fs.Ordinal,
        [
            sklearn(preprocessing.OrdinalEncoder, frames=TEXT),
            engine_on_strings(encoding.OrdinalEncoder, same_partition, encoding_method="arbitrary"),
            encoders(ce.OrdinalEncoder, same_partition),
        ],
    ),
    Case(
        "CountEncode",
        many_levels,
        fs.CountEncode,
        [engine_on_strings(encoding.CountFrequencyEncoder), encoders(ce.CountEncoder)],
    ),
    # Of the peers, only scikit-learn's TargetEncoder does the work of cross-fitting.
    Case(
        "TargetEncode",
        many_levels,
        fs.TargetEncode,
        [
            sklearn(preprocessing.TargetEncoder, correlated(0.7), TEXT),
            engine_on_strings(encoding.MeanEncoder, correlated(0.7), smoothing="auto"),
            encoders(ce.TargetEncoder, correlated(0.7)),
        ],
    ),
    Case(
        "WoeEncode",
        many_levels,
        fs.WoeEncode,
        [
            engine_on_strings(encoding.WoEEncoder, correlated(0.7), fill_value=0.5),
            encoders(ce.WOEEncoder, correlated(0.7)),
        ],
    ),
    Case(
        "LumpRare",
        many_levels,
        partial(fs.LumpRare, min_share=0.06),
        [engine_on_strings(encoding.RareLabelEncoder, same_strings, tol=0.06, n_categories=1, replace_with="other")],
    ),
    Case(
        "Ratio",
        numbers,
        partial(fs.Ratio, [f"n{i}" for i in range(1, 10)], over="n0"),
        [engine(creation.RelativeFeatures, variables=[f"n{i}" for i in range(1, 10)], reference=["n0"], func=["div"])],
        wide=False,
    ),
    Case(
        "Interact",
        numbers,
        fs.Interact,
        [sklearn(preprocessing.PolynomialFeatures, interaction_only=True, include_bias=False, order="F")],
        wide=False,
    ),
    Case(
        "GeoDistance",
        places,
        partial(fs.GeoDistance, ["a", "b"], to=["c", "d"]),
        # The peer rounds the Earth's radius.
        [engine(creation.GeoDistanceFeatures, close(1e-5), lat1="a", lon1="b", lat2="c", lon2="d")],
        wide=False,
    ),
    # On the wide table the peer's solver is randomised, and only the variance that it finds can be compared.
    Case(
        "Pca",
        numbers,
        partial(fs.Pca, keep=False),
        [sklearn(decomposition.PCA, lambda a, b: np.allclose(matrix(a).std(0), b.std(0), rtol=0.05), n_components=2)],
        in_mean=False,
    ),
    Case(
        "Recipe impute, scale, one-hot, target-encode",
        mixed,
        whole_recipe,
        [Peer("polars-ds", PolarsDsPipeline, same_recipe, ["polars"])],
        wide=False,
        in_mean=False,
    ),
]
