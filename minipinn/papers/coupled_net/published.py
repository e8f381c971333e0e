"""Section 5.1 with the settings of the authors' code, beside the errors that they recorded."""

from dataclasses import replace

from minipinn.papers.coupled_net.training import Training

SHARED = Training(
    "high-frequency",
    depth=4,
    width=128,
    fourier=4.0,
    factorise=0.5,
    batch=2048,  # their settings ask for 1,024 on each of two devices
    pde_weight=0.5,
    cosine_floor=0.01,
    warmup=2000,
    grid=200,
    looks=100,
    pixels=200,
)
AS_CODED = replace(SHARED, residual_fourier=True, gain=True)
RUNS = {
    "4-blocks": AS_CODED,
    "8-blocks": replace(AS_CODED, depth=8, warmup=0),
    "4-blocks-text": replace(SHARED, output_scale="max"),
}
