"""The external tools: rattler-build, conda-build, conda-smithy and ccache."""
