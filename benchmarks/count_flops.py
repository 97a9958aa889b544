"""Print the floating-point operations in the matrix products of one default fit on DATA."""

import ast
import builtins
import sys
from importlib.machinery import SourceFileLoader

total = 0


def counted_product(a, b):
    global total
    product = a @ b
    total += 2 * product.size * a.shape[-1]
    return product


class CountProducts(ast.NodeTransformer):
    def visit_BinOp(self, node):
        self.generic_visit(node)
        if not isinstance(node.op, ast.MatMult):
            return node
        return ast.Call(ast.Name("counted_product", ast.Load()), [node.left, node.right], [])


def get_code(loader, name, plain=SourceFileLoader.get_code):
    if not name.startswith("mbbcli.engine"):
        return plain(loader, name)
    tree = CountProducts().visit(ast.parse(loader.get_source(name)))
    return compile(ast.fix_missing_locations(tree), loader.path, "exec")


if __name__ == "__main__":
    builtins.counted_product = counted_product
    SourceFileLoader.get_code = get_code
    from mbbcli.classifier import Classifier
    from mbbcli.data.sources import open_source
    from mbbcli.engine.settings import Settings

    Classifier.fit(open_source(sys.argv[1]).whole(0), Settings(), seed=0)
    print(total)
