{
  "variables": {
    # For example "address,undefined".
    "sanitize%": "",
    "c_flags": ["<!@(node scripts/build-inputs.js flags)"],
    "avx2_flags": ["<!@(node scripts/build-inputs.js avx2)"],
    "avx512_flags": ["<!@(node scripts/build-inputs.js avx512)"],
    # Compiled once for each precision and instruction set.
    "product_sources": ["<!@(node scripts/build-inputs.js products)"],
    "kernel_sources": ["<!@(node scripts/build-inputs.js kernels)"],
  },
  "target_defaults": {
    "include_dirs": ["src"],
    "defines": ["_GNU_SOURCE", "NAPI_VERSION=8"],
    "cflags": ["<@(c_flags)"],
    # These come after Node's own -Wextra, and Clang heeds the last word.
    "cflags_c": ["-Wno-missing-field-initializers"],
    "xcode_settings": {"OTHER_CFLAGS": ["<@(c_flags)", "-Wno-missing-field-initializers"]},
    "conditions": [
      ["sanitize!=''", {
        "cflags": ["-fsanitize=<(sanitize)", "-fno-sanitize-recover=all", "-O1", "-g1"],
        "ldflags": ["-fsanitize=<(sanitize)"],
      }],
    ],
  },
  "targets": [
    {
      "target_name": "catniff",
      "sources": ["<!@(node scripts/build-inputs.js engine)"],
      # Not gyp's own folder for this, whose absolute path it would fail to quote.
      "include_dirs": ["build/generated"],
      "actions": [{
        "action_name": "abi",
        "inputs": ["<!@(node scripts/build-abi.js --inputs)"],
        "outputs": ["build/generated/abi.h"],
        "action": ["node", "scripts/build-abi.js", "<@(_outputs)"],
      }],
      "dependencies": ["kernels_f32_baseline", "kernels_f64_baseline"],
      "conditions": [
        ["target_arch=='x64'", {
          # GCC's default clears each launch and tensor with `rep stos`, which is slow to start.
          "cflags": ["-mtune=skylake"],
          "dependencies": [
            "kernels_f32_avx2", "kernels_f64_avx2", "kernels_f32_avx512", "products_f64_avx512",
          ],
        }],
        # The pool's threads outlive any worker that loaded the addon, so it must stay mapped.
        ["OS=='linux'", {"ldflags": ["-Wl,-z,nodelete"], "libraries": ["-ldl", "-lm"]}],
      ],
    },
    {
      "target_name": "kernels_f32_baseline",
      "type": "static_library",
      "sources": ["<@(product_sources)", "<@(kernel_sources)"],
      "defines": ["CN_REAL_BITS=32", "CN_ISA=baseline"],
      # On x86-64 only processors without AVX2 run a baseline, which does not repay a longer build.
      "conditions": [["target_arch=='x64'", {"cflags!": ["-O3"], "cflags": ["-O1", "-ftree-vectorize"]}]],
    },
    {
      "target_name": "kernels_f64_baseline",
      "type": "static_library",
      "sources": ["<@(product_sources)", "<@(kernel_sources)"],
      "defines": ["CN_REAL_BITS=64", "CN_ISA=baseline"],
      "conditions": [["target_arch=='x64'", {"cflags!": ["-O3"], "cflags": ["-O1"]}]],
    },
  ],
  "conditions": [
    ["target_arch=='x64'", {
      "targets": [
        {
          "target_name": "kernels_f32_avx2",
          "type": "static_library",
          "sources": ["<@(product_sources)", "<@(kernel_sources)"],
          "defines": ["CN_REAL_BITS=32", "CN_ISA=avx2"],
          "cflags": ["<@(avx2_flags)"],
          "xcode_settings": {"OTHER_CFLAGS": ["<@(avx2_flags)"]},
        },
        {
          "target_name": "kernels_f64_avx2",
          "type": "static_library",
          "sources": ["<@(product_sources)", "<@(kernel_sources)"],
          "defines": ["CN_REAL_BITS=64", "CN_ISA=avx2"],
          "cflags": ["<@(avx2_flags)"],
          "xcode_settings": {"OTHER_CFLAGS": ["<@(avx2_flags)"]},
        },
        {
          "target_name": "kernels_f32_avx512",
          "type": "static_library",
          "sources": ["<@(product_sources)", "<@(kernel_sources)"],
          "defines": ["CN_REAL_BITS=32", "CN_ISA=avx512"],
          "cflags": ["<@(avx512_flags)"],
          "xcode_settings": {"OTHER_CFLAGS": ["<@(avx512_flags)"]},
        },
        {
          "target_name": "products_f64_avx512",
          "type": "static_library",
          "sources": ["<@(product_sources)"],
          "defines": ["CN_REAL_BITS=64", "CN_ISA=avx512"],
          "cflags": ["<@(avx512_flags)"],
          "xcode_settings": {"OTHER_CFLAGS": ["<@(avx512_flags)"]},
        },
      ],
    }],
  ],
}
