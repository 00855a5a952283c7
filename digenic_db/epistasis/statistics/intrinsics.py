"""Machine operations that Numba lacks."""

from typing import Any

from digenic_db.epistasis.statistics.compiled import Kernel
from digenic_db.errors import import_optional

intrinsic = import_optional("numba.extending", extra="scan").intrinsic
cgutils = import_optional("numba.core.cgutils", extra="scan")
types = import_optional("numba.core.types", extra="scan")
ir = import_optional("llvmlite.ir", extra="scan")

VECTOR_WIDTH = 8
"""The number of SNPs whose words one vector operation counts."""

LANES = 128
"""The number of pairs whose tables are filled and scored together. They fit in the L1 cache."""


def _define_count_bits(_typing_context: Any, word: Any) -> Any:
    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate_code


def _define_count_trailing_zeros(_typing_context: Any, word: Any) -> Any:
    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.uint64(types.uint64), generate_code


count_bits: Kernel = intrinsic(_define_count_bits)
count_trailing_zeros: Kernel = intrinsic(_define_count_trailing_zeros)


def _build_overlap_counter(first_plane: int) -> Kernel:
    """Build `count(row, snp_block, start, stop, table, lane)`, for the planes from `first_plane` on.

    It counts the samples in words [start, stop) that plane p of one SNP, `row[p, word]`, shares with
    plane q of eight others, `snp_block[word, q, :]`, into `table[(3p + q) * LANES + lane:]`. Explicit
    vectors keep the sums in registers, and LLVM lowers them to the processor's instructions.
    """
    word_vector = ir.VectorType(ir.IntType(64), VECTOR_WIDTH)
    count_vector = ir.VectorType(ir.IntType(32), VECTOR_WIDTH)
    planes = range(first_plane, 3)

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row, snp_block, table = (
            context.make_array(signature.args[index])(context, builder, arguments[index])
            for index in (0, 1, 4)
        )
        start, stop, lane = arguments[2], arguments[3], arguments[5]
        integer = start.type
        word_count = builder.extract_value(row.shape, 1)
        count_vector_bits = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(word_vector, [word_vector]), f"llvm.ctpop.v{VECTOR_WIDTH}i64"
        )

        def get_pointer(array: Any, index: Any, stride: int, offset: int, vector_type: Any) -> Any:
            element = builder.add(builder.mul(index, integer(stride)), integer(offset))
            return builder.bitcast(builder.gep(array.data, [element]), vector_type.as_pointer())

        def broadcast_row_word(plane: int, word: Any) -> Any:
            element = builder.add(builder.mul(word_count, integer(plane)), word)
            value = builder.load(builder.gep(row.data, [element]))
            vector = builder.insert_element(word_vector(None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(vector, vector, count_vector(None))

        sums = [cgutils.alloca_once_value(builder, word_vector(None)) for _ in range(9)]
        with cgutils.for_range_slice(builder, start, stop, integer(1)) as (word, _):
            column_words = {
                q: builder.load(
                    get_pointer(snp_block, word, 3 * VECTOR_WIDTH, q * VECTOR_WIDTH, word_vector), align=8
                )
                for q in planes
            }
            for p in planes:
                row_words = broadcast_row_word(p, word)
                for q in planes:
                    overlaps = builder.call(count_vector_bits, [builder.and_(row_words, column_words[q])])
                    builder.store(builder.add(builder.load(sums[3 * p + q]), overlaps), sums[3 * p + q])
        for cell, total in enumerate(sums):
            target = get_pointer(table, lane, 1, cell * LANES, count_vector)
            builder.store(builder.trunc(builder.load(total), count_vector), target, align=4)
        return context.get_dummy_value()

    def define_counter(
        _typing_context: Any, row: Any, snp_block: Any, start: Any, stop: Any, table: Any, lane: Any
    ) -> Any:
        return types.void(row, snp_block, types.int64, types.int64, table, types.int64), generate_code

    counter: Kernel = intrinsic(define_counter)
    return counter


count_overlaps = _build_overlap_counter(first_plane=0)
count_complete_overlaps = _build_overlap_counter(first_plane=1)
