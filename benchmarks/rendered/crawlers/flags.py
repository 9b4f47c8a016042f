"""The peers' Chromium loads no images, and has the flags that make ours quick."""

FLAGS = [
    "--blink-settings=imagesEnabled=false",
    "--disable-gpu",
    "--disable-features=RenderDocument,PaintHolding,ProactivelySwapBrowsingInstance,"
    "HttpsUpgrades,OptimizationHints,Translate,MediaRouter",
    "--enable-features=NetworkServiceInProcess2",
]
