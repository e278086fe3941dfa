#!/usr/bin/env bash
set -euxo pipefail

# The builders switch the index off, so that no dependency slips in unseen. The hash does that here.
unset PIP_NO_INDEX
if [[ -d downloaded ]]; then
    export PIP_NO_INDEX=1 PIP_FIND_LINKS=downloaded
fi
echo "halide==${PKG_VERSION} --hash=sha256:${WHEEL_SHA256}" >requirements.txt
"${BUILD_PREFIX}/bin/python" -m pip install --requirement requirements.txt --target wheel \
    --require-hashes --no-deps --no-compile --no-cache-dir --disable-pip-version-check \
    --only-binary :all: --python-version 3.13 --platform manylinux_2_28_x86_64

cd wheel/halide
rm -r lib64/cmake/Halide_Python lib64/libHalidePyStubs.a

# The wheel keeps its libraries in lib64, and conda in lib.
mv lib64 lib
sed -i 's|/lib64/|/lib/|g' lib/cmake/*/*.cmake
chmod +x bin/*
# shellcheck disable=SC2016  # $ORIGIN is for the dynamic loader
patchelf --force-rpath --set-rpath '$ORIGIN/../lib' bin/*

mkdir -p "${PREFIX}/share"
cp -R bin include lib "${PREFIX}"
cp -R share/tools "${PREFIX}/share"
