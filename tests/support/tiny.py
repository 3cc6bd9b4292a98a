"""A project with one C++ file and no torch header, which compiles in a second."""

import projects


def project(folder, module="demo._C", answer=42, setup="", files=None, **parts):
    binding = projects.PLAIN_BINDING + f"int answer() {{ return {answer}; }}\n"
    setup_py = projects.setup_py(["binding.cpp"], module, setup=setup, **parts).replace("CUDAExtension", "CppExtension")
    return projects.write(folder, {"binding.cpp": binding, "setup.py": setup_py, **(files or {})})


def set_answer(folder, old, new):
    source = folder / "binding.cpp"
    source.write_text(source.read_text().replace(f"return {old};", f"return {new};"))
