"""nvcc command lines with their expected findings, for the tests of the model and of the real nvcc."""

# Valid for both CUDA 12.8 and 13.0.
GOOD = [
    "-O 2 -Iinclude -I other '-DNAME=\"a b\"' -UX -lm -L. -m64 -isystem=/usr/include",
    "--std c++17 --expt-relaxed-constexpr -rdc true --default-stream per-thread",
    "-Xcompiler -fPIC,-Wall -Xptxas -v --ptxas-options=-v -Xcudafe --display_error_number",
    "-forward-unknown-to-host-compiler -fPIC -march=native",
    "-Werror all-warnings,reorder",
    "-arch=sm_90a",
    "-arch all-major",
    "-arch compute_75 -code sm_75,sm_80,compute_75",
    "-gencode 'arch=compute_75,code=[sm_75,compute_75]' -gencode 'arch=compute_80,code=\"sm_80,sm_86\"'",
    "-gencode code=sm_90a,arch=compute_90",
    "-rdc=true -gencode arch=compute_80,code=lto_80",
    "-G -dopt on -lineinfo",
    "-O3 -O3",
]

SM_75 = "-gencode=arch=compute_75,code=sm_75"
SM_80 = "-gencode=arch=compute_80,code=sm_80"

# (toolkit, line, rule, corrected line)
BAD = [
    ("13.0", "-arch sm_52 -g", "unsupported-arch", "-arch=sm_75 -g"),
    ("12.8", "-arch compute_10 -code sm_13", "unsupported-arch", "-gencode=arch=compute_50,code=sm_50"),
    ("13.0", f"-gencode arch=compute_60,code=sm_61 {SM_75} {SM_80}", "unsupported-arch", f"{SM_75} {SM_80}"),
    (
        "13.0",
        "-gencode arch=compute_70,code=sm_80",
        "unsupported-arch",
        "-gencode=arch=compute_75,code=sm_80",
    ),
    ("13.0", "-arch=sm_101a", "unsupported-arch", "-arch=sm_110a"),
    ("12.8", "-arch=sm_100f", "unsupported-arch", "-arch=sm_100"),
    (
        "12.8",
        "-gencode arch=compute_90,code=sm_121",
        "unsupported-arch",
        "-gencode=arch=compute_120,code=compute_120",
    ),
    ("13.0", "-maxregcount 32", "unknown-option", "-maxrregcount=32"),
    ("13.0", "--use-fast-math", "unknown-option", "-use_fast_math"),
    ("13.0", "--arch=sm_80", "unknown-option", "-arch=sm_80"),
    ("13.0", "-fPIC -Wl,-s -pthread", "unknown-option", "-Xcompiler=-fPIC -Xlinker=-s -Xcompiler=-pthread"),
    ("13.0", "--frobnicate -g", "unknown-option", "-g"),
    ("13.0", "-deviceemu -Xopencc -O2 --host-compilation C++ -gpu -g", "unsupported-option", "-g"),
    ("12.8", "--jobserver", "unsupported-option", ""),
    ("13.0", "-dir x -ext all -int none --cl-version 2015", "deprecated-option", ""),
    ("13.0", "-m 32", "bad-option-value", "-m64"),
    ("13.0", "-Od", "bad-option-value", "-O0"),
    ("13.0", "-std=gnu++17", "bad-option-value", "-std=c++17"),
    ("13.0", "-std=c++23", "bad-option-value", "-std=c++20"),
    ("13.0", "-rdc -g", "bad-option-value", "-rdc=true -g"),
    ("13.0", "-G=1", "bad-option-value", "-G"),
    ("13.0", "-cudart hybrid", "bad-option-value", ""),
    ("12.8", "-Ofc=mid", "bad-option-value", ""),
    ("13.0", "'-arch=75-real;80-real'", "bad-option-value", f"{SM_75} {SM_80}"),
    ("13.0", "-code=sm_80", "bad-option-value", SM_80),
    ("13.0", "-arch=sm_80 -code=sm_80", "bad-option-value", SM_80),
    ("13.0", "-gencode arch=compute_80,code=sm_75", "bad-option-value", SM_75),
    (
        "13.0",
        "-gencode arch=compute_75,code=sm_75,sm_80",
        "bad-option-value",
        f"{SM_75} -gencode=arch=compute_75,code=sm_80",
    ),
    ("13.0", "-arch=sm_75 -arch=sm_80", "conflicting-options", "-arch=sm_80"),
    ("13.0", "-G -lineinfo", "conflicting-options", "-G"),
    ("13.0", "-ewp -rdc=true", "conflicting-options", "-rdc=true"),
    ("13.0", f"-c -dlto {SM_80}", "conflicting-options", f"-c {SM_80}"),
    ("13.0", "--compiler-options /MT", "breaks-compile", ""),
    ("13.0", "-Xcompiler '/EHsc /W3 /nologo /O2 -fPIC'", "breaks-compile", "-Xcompiler=-Wall,-O2,-fPIC"),
    ("13.0", "-noprof", "breaks-compile", ""),
    ("13.0", "-Xptxas -O2,-abi=no", "breaks-compile", "-Xptxas=-O2"),
]
