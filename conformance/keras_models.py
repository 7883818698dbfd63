"""Keras models, which the tables cases/keras*.py export with Keras 3 and with tf-keras."""

from collections.abc import Iterator
from typing import Any

from harness import floats, ints
from user_models import Export, Keras

ACTIVATIONS = "elu exponential gelu hard_sigmoid mish relu selu sigmoid softmax softplus softsign swish tanh".split()  # noqa: SIM905
SENTENCES = [["The tide is out."], ["two ISLES, one skerry!"], [""], ["är ön en skerry? the tide knows"]]
TOKENS = [[3, 1, 4, 1, 0], [5, 9, 0, 0, 0], [2, 6, 5, 3, 5]]


def feed_forward(k: Keras) -> Iterator[Export]:
    for table in (core, convolutions, pooling, shapes, attention, preprocessing, image_preprocessing, networks):
        yield from table(k, k.module.layers)


def core(k: Keras, nn: Any) -> Iterator[Export]:
    einsum = nn.EinsumDense("abc,cde->abde", (None, 2, 3), bias_axes="de")
    yield k.layers([nn.Dense(5, "relu"), nn.Dense(1, use_bias=False), einsum], floats(3, 4, 6), free_axes=2)
    yield k.layers([nn.Activation(name) for name in ACTIVATIONS], floats(3, 7))
    capped = nn.ReLU(max_value=1.5, negative_slope=0.1, threshold=0.5)
    yield k.layers([capped, nn.ReLU(6.0), nn.LeakyReLU(), nn.PReLU(), nn.ELU(0.5), nn.Softmax(axis=1)], floats(3, 4, 5))
    yield k.layers([nn.Embedding(10, 4)], TOKENS, free_axes=2)
    yield k.layers([nn.BatchNormalization(), nn.BatchNormalization(axis=1, scale=False)], floats(3, 4, 5, 6))
    yield k.layers([nn.LayerNormalization(), nn.LayerNormalization(axis=[1, 2], epsilon=1e-6)], floats(3, 4, 6))
    yield k.layers([nn.GroupNormalization(2), nn.UnitNormalization()], floats(2, 3, 3, 4))
    yield k.layers([nn.Dropout(0.5), nn.SpatialDropout1D(0.5), nn.GaussianNoise(1.0), nn.GaussianDropout(0.5)], floats(2, 3, 4))
    merges = [nn.Add(), nn.Subtract(), nn.Multiply(), nn.Average(), nn.Maximum(), nn.Minimum(), nn.Concatenate(1)]
    yield k.layers([*merges, nn.Dot(2), nn.Dot(1, normalize=True)], floats(3, 4, 5), floats(3, 4, 5))
    yield k.layers([nn.TimeDistributed(nn.Dense(3)), nn.Lambda(lambda x: x * x + 1)], floats(2, 4, 5))


def convolutions(k: Keras, nn: Any) -> Iterator[Export]:
    causal = nn.Conv1D(3, 2, padding="causal", dilation_rate=4)
    yield k.layers([nn.Conv1D(5, 3, 2, "same"), causal, nn.SeparableConv1D(3, 3), nn.DepthwiseConv1D(3)], floats(2, 11, 4), free_axes=2)
    dilated = nn.Conv2D(3, 3, padding="same", dilation_rate=2)
    yield k.layers([nn.Conv2D(5, 3, activation="relu"), nn.Conv2D(2, (1, 4), 2, "same"), dilated], floats(2, 7, 8, 4), free_axes=3)
    depthwise = [nn.DepthwiseConv2D(3, 2, "same", depth_multiplier=2), nn.DepthwiseConv2D(2, dilation_rate=2)]
    yield k.layers([*depthwise, nn.SeparableConv2D(5, 3)], floats(2, 7, 8, 3))
    yield k.layers([nn.Conv3D(3, 2, padding="same"), nn.Conv3DTranspose(2, 2, 2)], floats(2, 3, 4, 3, 2))
    yield k.layers([nn.Conv2DTranspose(3, 3, 2, "same"), nn.Conv2DTranspose(2, (2, 3), (1, 2))], floats(2, 4, 5, 3), free_axes=3)
    yield k.layers([nn.Conv1DTranspose(3, 4, 2, "same")], floats(2, 5, 3))


def pooling(k: Keras, nn: Any) -> Iterator[Export]:
    for rank, x in (("1D", floats(2, 7, 3)), ("2D", floats(2, 5, 6, 3)), ("3D", floats(2, 4, 3, 5, 2))):
        local = [getattr(nn, f"MaxPooling{rank}")(2), getattr(nn, f"AveragePooling{rank}")(3, 2, "same")]
        yield k.layers([*local, getattr(nn, f"GlobalMaxPooling{rank}")(), getattr(nn, f"GlobalAveragePooling{rank}")(keepdims=True)], x)


def shapes(k: Keras, nn: Any) -> Iterator[Export]:
    yield k.layers([nn.Flatten(), nn.Reshape((-1, 2, 2)), nn.Permute((2, 1)), nn.Identity()], floats(3, 2, 6))
    yield k.layers([nn.RepeatVector(3)], floats(2, 4))
    yield k.layers([nn.Cropping1D((1, 2)), nn.ZeroPadding1D((2, 1)), nn.UpSampling1D(3)], floats(2, 6, 2))
    enlarged = [nn.UpSampling2D((2, 3)), nn.UpSampling2D(interpolation="bilinear"), nn.UpSampling2D(interpolation="bicubic")]
    yield k.layers([nn.Cropping2D(((1, 0), (0, 2))), nn.ZeroPadding2D(((0, 1), (2, 1))), *enlarged], floats(2, 4, 5, 2), free_axes=3)
    yield k.layers([nn.Cropping3D(1), nn.ZeroPadding3D(1), nn.UpSampling3D(2)], floats(2, 3, 3, 3, 1))


def recurrent(k: Keras) -> Iterator[Export]:
    nn, series = k.module.layers, floats(3, 5, 4)
    for layer in (
        nn.SimpleRNN(3, return_sequences=True),
        nn.LSTM(5, return_sequences=True, return_state=True),
        nn.GRU(3, go_backwards=True),
        nn.GRU(3, reset_after=False, recurrent_activation="hard_sigmoid"),
        nn.Bidirectional(nn.LSTM(3, return_sequences=True)),
        nn.RNN([nn.LSTMCell(3), nn.GRUCell(2)]),
    ):
        yield k.layers([layer], series, free_axes=2)
    yield k.layers([nn.LSTM(2, unroll=True)], series)
    yield k.layers([nn.ConvLSTM2D(2, 2, padding="same")], floats(2, 3, 3, 4, 2))
    yield k.model("stateful", nn.LSTM(3, stateful=True), series, free_axes=0)
    yield k.model("masked_tokens", lambda x: nn.GRU(3, return_sequences=True)(nn.Embedding(10, 4, mask_zero=True)(x)), TOKENS, free_axes=2)
    yield k.model("masked_steps", lambda x: nn.LSTM(2)(nn.Masking()(x)), ints(3, 5, 1, dtype="float32", low=0, high=3), free_axes=2)

    def sequence_to_sequence(source: Any, target: Any) -> Any:
        _, *state = nn.LSTM(3, return_state=True)(source)
        return nn.Dense(4, "softmax")(nn.LSTM(3, return_sequences=True)(target, initial_state=state))

    yield k.model("sequence_to_sequence", sequence_to_sequence, series, floats(3, 4, 2), free_axes=2)


def attention(k: Keras, nn: Any) -> Iterator[Export]:
    pair = floats(2, 4, 6), floats(2, 5, 6)
    yield k.layers([nn.Attention(use_scale=True), nn.Attention(score_mode="concat"), nn.AdditiveAttention()], *pair, free_axes=2)
    yield k.model("MultiHeadAttention", lambda q, v: nn.MultiHeadAttention(2, 3)(q, v, return_attention_scores=True), *pair, free_axes=2)

    def decoder_block(tokens: Any) -> Any:
        x = nn.Embedding(10, 8, mask_zero=True)(tokens)
        x = nn.LayerNormalization()(nn.Add()([x, nn.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True)]))
        x = nn.LayerNormalization()(nn.Add()([x, nn.Dense(8)(nn.Dense(12, "gelu")(x))]))
        return nn.GlobalAveragePooling1D()(x)

    yield k.model("decoder_block", decoder_block, TOKENS, free_axes=2)


def adapted(layer: Any, data: Any) -> Any:
    layer.adapt(data)
    return layer


def preprocessing(k: Keras, nn: Any) -> Iterator[Export]:
    numbers, words = floats(4, 3), [["isle", "rock"], ["skerry", "isle"], ["", "ö"]]
    ids = ints(4, 2, dtype="int64", low=0, high=6)
    bins = [nn.Discretization([-1.0, 0.0, 0.5]), nn.Discretization([0.0], output_mode="multi_hot")]
    yield k.layers([adapted(nn.Normalization(), numbers), nn.Normalization(mean=1.0, variance=4.0, invert=True), *bins], numbers)
    yield k.layers([nn.CategoryEncoding(6, mode) for mode in ("multi_hot", "count")], ids)
    yield k.layers([nn.CategoryEncoding(6, "one_hot")], ids[:, :1])
    for values in (words, ids):
        yield k.layers([nn.Hashing(7), nn.Hashing(1000, salt=[1, 2]), nn.Hashing(5, output_mode="multi_hot")], values)
    yield k.layers([nn.HashedCrossing(11)], [row[:1] for row in words], ids[:3, :1])
    vocabulary = ["isle", "skerry"]
    lookups = [nn.StringLookup(vocabulary=vocabulary, num_oov_indices=3), nn.StringLookup(vocabulary=vocabulary, output_mode="multi_hot")]
    yield k.layers([*lookups, adapted(nn.StringLookup(mask_token=""), words[:2])], words)
    yield k.layers([nn.IntegerLookup(vocabulary=[5, 2, 3]), nn.StringLookup(vocabulary=vocabulary, invert=True)], ids)
    for settings in (
        {"output_sequence_length": 6},
        {"ngrams": 2, "output_mode": "count"},
        {"output_mode": "tf_idf", "max_tokens": 8},
        {"split": "character", "standardize": "lower"},
    ):
        yield k.layers([adapted(nn.TextVectorization(**settings), SENTENCES[:2])], SENTENCES)


def image_preprocessing(k: Keras, nn: Any) -> Iterator[Export]:
    photos = ints(2, 6, 7, 3, dtype="float32", low=0, high=256)
    methods = ("bilinear", "nearest", "bicubic", "lanczos3")
    yield k.layers([*(nn.Resizing(4, 9, method) for method in methods), nn.Resizing(4, 4, crop_to_aspect_ratio=True)], photos)
    yield k.layers([nn.Rescaling(1 / 127.5, -1), nn.CenterCrop(3, 4)], photos)
    yield k.layers([nn.RandomFlip(), nn.RandomRotation(0.2), nn.RandomZoom(0.2), nn.RandomContrast(0.2)], photos)


def networks(k: Keras, nn: Any) -> Iterator[Export]:
    def unit(x: Any, layer: Any) -> Any:
        return nn.ReLU()(nn.BatchNormalization()(layer(x)))

    def residual_classifier(image: Any) -> Any:
        x = unit(nn.ZeroPadding2D(1)(nn.Rescaling(1 / 255)(image)), nn.Conv2D(8, 3, 2, use_bias=False))
        branch = unit(x, nn.DepthwiseConv2D(3, padding="same"))
        gates = nn.Dense(8, "sigmoid")(nn.GlobalAveragePooling2D(keepdims=True)(branch))
        x = nn.Add()([x, nn.Conv2D(8, 1)(nn.Multiply()([branch, gates]))])
        return nn.Dense(3, "softmax")(nn.Dropout(0.2)(nn.GlobalAveragePooling2D()(x)))

    def u_net(image: Any) -> Any:
        fine = unit(image, nn.Conv2D(4, 3, padding="same"))
        coarse = unit(nn.MaxPooling2D()(fine), nn.Conv2D(6, 3, padding="same"))
        return nn.Conv2D(1, 1, activation="sigmoid")(nn.Concatenate()([fine, nn.Conv2DTranspose(4, 2, 2)(coarse)]))

    def wide_and_deep(price: Any, place: Any, review: Any) -> dict[str, Any]:
        place = nn.Flatten()(nn.Embedding(3, 2)(nn.StringLookup(vocabulary=["isle", "coast"])(place)))
        review = adapted(nn.TextVectorization(output_sequence_length=5), SENTENCES)(review)
        review = nn.GlobalAveragePooling1D()(nn.Embedding(20, 3, mask_zero=False)(review))
        hidden = nn.Dense(4, "relu")(nn.Concatenate()([nn.Normalization(mean=1.0, variance=2.0)(price), place, review]))
        return {"click": nn.Dense(1, "sigmoid", name="click")(hidden), "stars": nn.Dense(5, name="stars")(hidden)}

    yield k.model("residual_classifier", residual_classifier, ints(2, 9, 10, 3, dtype="uint8", low=0, high=256), free_axes=3)
    yield k.model("u_net", u_net, floats(2, 6, 8, 2))
    yield k.model("wide_and_deep", wide_and_deep, floats(4, 1), [["isle"], ["city"], ["coast"], [""]], SENTENCES)
