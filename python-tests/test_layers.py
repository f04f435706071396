"""The package's import graph, including function-level and TYPE_CHECKING imports."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import samepatient

PACKAGE_DIRECTORY = Path(samepatient.__file__).parent

# A module may import from its own layer and from earlier ones.
LAYERS = [
    {"_native"},
    {"errors", "progress"},
    {"tables"},
    {"io"},
    {"results"},
    {"charts"},
    {"reporting"},
    {"api", "registry"},
    {"fhir", "hl7v2"},
    {"server", "spark"},
    {"cli"},
    {"__init__", "__main__"},
]


def get_module_name(path):
    return ".".join(path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts).removesuffix(".__init__")


def get_layer(module):
    component = [*module.split("."), "__init__"][1]
    indices = [index for index, layer in enumerate(LAYERS) if component in layer]
    assert indices, f"Add {component} to LAYERS."
    return indices[0]


def build_import_graph():
    paths = {get_module_name(path): path for path in PACKAGE_DIRECTORY.rglob("*.py")}
    paths["samepatient._native"] = PACKAGE_DIRECTORY / "_native.pyi"
    graph = {}
    for module, path in paths.items():
        imports = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imports.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import."
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                imports.update(name if name in paths else node.module for name in names)
        graph[module] = imports & paths.keys()
    return graph


def test_no_module_imports_from_a_later_layer():
    violations = [
        (module, imported)
        for module, imports in build_import_graph().items()
        for imported in imports
        if get_layer(imported) > get_layer(module)
    ]
    assert violations == []


def test_import_graph_is_acyclic():
    graph = build_import_graph()
    assert sorted(TopologicalSorter(graph).static_order()) == sorted(graph)
