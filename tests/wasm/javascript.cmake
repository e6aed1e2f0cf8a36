# What `kera build` writes for WebAssembly, used from Node.js, TypeScript and Chromium.
foreach(subject loader effects toolchain browser)
  kera_script_test(wasm_${subject} node --test tests/wasm/${subject}.test.js)
endforeach()
