# `kera lsp` with real clients, and editors/. scripts/test installs pytest-lsp in build/lsp-python.
foreach(subject features protocol editors)
  kera_pytest(lsp_${subject} lsp-python -o asyncio_mode=auto tests/lsp/test_${subject}.py)
endforeach()
