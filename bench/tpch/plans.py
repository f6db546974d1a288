"""The 22 queries as scans and operators. Every subject but DuckDB runs these.

A plan scans a table at most once, and smaller tables first, so that their keys filter the scans of larger
ones. It relies on the schema's primary and foreign keys, on no column holding nulls, and on the
specification's list of nations, in which no name repeats. It assumes no order of rows.
"""

import math
from collections.abc import Callable
from fractions import Fraction

import pyarrow as pa

from .engine import Engine, Frame, answer, arrow, dates, decimals, pick
from .machine import Array
from .operators import (
    ascending,
    count_distinct,
    group_sums,
    min_by,
    rows_where,
    sparse_join,
    sum_by,
    top,
)
from .standard import stock_fraction

# The scales of the integers that stand for decimals: a column's, and a product's of two.
COLUMN_SCALE = 2
PRODUCT_SCALE = 4
ONE = 10**COLUMN_SCALE
REVENUE = "l_extendedprice * (1 - l_discount)"

PLANS: dict[str, Callable[[Engine], pa.Table]] = {}


def plan(function: Callable[[Engine], pa.Table]) -> Callable[[Engine], pa.Table]:
    PLANS[function.__name__] = function
    return function


def within(column: str, start: str, months: int) -> str:
    return f"{column} >= DATE '{start}' AND {column} < DATE '{start}' + INTERVAL '{months}' MONTH"


def nations_where(db: Engine, where: str | None = None, **keys: Array) -> pa.Table:
    return db.collect("nation", "n_nationkey, n_name", where, **keys)


def region_keys(db: Engine, name: str) -> pa.Array:
    return db.collect("region", "r_regionkey", f"r_name = '{name}'")["r_regionkey"].combine_chunks()


def nations_of_region(db: Engine, name: str) -> pa.Table:
    return nations_where(db, "n_regionkey IN $regions", regions=region_keys(db, name))


def keys_of(nations: pa.Table) -> pa.Array:
    return nations["n_nationkey"].combine_chunks()


def names_of(nations: pa.Table, keys: Array) -> pa.ChunkedArray:
    return pick(nations, "n_nationkey", keys)["n_name"]


def suppliers_in(db: Engine, nations: pa.Table, select: str = "s_suppkey") -> Frame:
    return db.scan("supplier", select, "s_nationkey IN $nations", nations=keys_of(nations))


def customers_in(db: Engine, nations: pa.Table, select: str = "c_custkey") -> Frame:
    return db.scan("customer", select, "c_nationkey IN $nations", nations=keys_of(nations))


def parts_where(db: Engine, where: str) -> Array:
    """As a mask."""
    return db.mask(db.scan("part", "p_partkey", where), "p_partkey")


def supplies_of(db: Engine, supplies: Frame, lines: Frame) -> Array:
    """Each line's row of partsupp."""
    span = db.spans["ps_suppkey"]
    keys = supplies["ps_partkey"] * span + supplies["ps_suppkey"]
    return sparse_join(keys, lines["l_partkey"] * span + lines["l_suppkey"])


@plan
def q1(db: Engine) -> pa.Table:
    return db.collect(
        "lineitem",
        f"""l_returnflag, l_linestatus, sum(l_quantity) AS sum_qty, sum(l_extendedprice) AS sum_base_price,
        sum({REVENUE}) AS sum_disc_price, sum({REVENUE} * (1 + l_tax)) AS sum_charge,
        avg(l_quantity) AS avg_qty, avg(l_extendedprice) AS avg_price, avg(l_discount) AS avg_disc,
        count(*) AS count_order""",
        "l_shipdate <= DATE '1998-12-01' - INTERVAL '90' DAY",
        "l_returnflag, l_linestatus",
    )


@plan
def q2(db: Engine) -> pa.Table:
    nations = nations_of_region(db, "EUROPE")
    shown = "s_acctbal, s_name, s_nationkey, s_address, s_phone, s_comment"
    suppliers = suppliers_in(db, nations, f"s_suppkey, {shown}")
    parts = db.scan("part", "p_partkey, p_mfgr", "p_size = 15 AND p_type LIKE '%BRASS'")
    offers = db.scan(
        "partsupp",
        "ps_partkey, ps_suppkey, ps_supplycost",
        "ps_partkey IN $parts AND ps_suppkey IN $suppliers",
        parts=db.mask(parts, "p_partkey"),
        suppliers=db.mask(suppliers, "s_suppkey"),
    )
    part, cost = offers["ps_partkey"], offers["ps_supplycost"]
    cheapest = rows_where(cost == min_by(part, db.spans["p_partkey"], cost)[part])
    balances = suppliers["s_acctbal"][db.join(suppliers, "s_suppkey", offers["ps_suppkey"][cheapest])]
    best = cheapest[top(balances, 100)]
    supplier = db.fetch(suppliers, "s_suppkey", offers["ps_suppkey"][best], shown)
    maker = db.fetch(parts, "p_partkey", part[best], "p_mfgr")
    return answer(
        "s_acctbal DESC, n_name, s_name, p_partkey",
        100,
        s_acctbal=decimals(supplier["s_acctbal"], COLUMN_SCALE),
        s_name=supplier["s_name"],
        n_name=names_of(nations, supplier["s_nationkey"]),
        p_partkey=maker["p_partkey"],
        p_mfgr=maker["p_mfgr"],
        s_address=supplier["s_address"],
        s_phone=supplier["s_phone"],
        s_comment=supplier["s_comment"],
    )


@plan
def q3(db: Engine) -> pa.Table:
    customers = db.scan("customer", "c_custkey", "c_mktsegment = 'BUILDING'")
    orders = db.scan(
        "orders",
        "o_orderkey, o_orderdate, o_shippriority",
        "o_orderdate < DATE '1995-03-15' AND o_custkey IN $customers",
        customers=db.mask(customers, "c_custkey"),
    )
    lines = db.scan(
        "lineitem",
        f"l_orderkey, {REVENUE} AS revenue",
        "l_shipdate > DATE '1995-03-15' AND l_orderkey IN $orders",
        orders=db.mask(orders, "o_orderkey"),
    )
    order = db.join(orders, "o_orderkey", lines["l_orderkey"])
    rows, revenue = group_sums(order, len(orders["o_orderkey"]), lines["revenue"])
    best = top(revenue, 10)
    rows = rows[best]
    return answer(
        "revenue DESC, o_orderdate",
        10,
        l_orderkey=orders["o_orderkey"][rows],
        revenue=decimals(revenue[best], PRODUCT_SCALE),
        o_orderdate=dates(orders["o_orderdate"][rows]),
        o_shippriority=orders["o_shippriority"][rows],
    )


@plan
def q4(db: Engine) -> pa.Table:
    orders = db.scan("orders", "o_orderkey, o_orderpriority", within("o_orderdate", "1993-07-01", 3))
    late = db.scan(
        "lineitem",
        "l_orderkey",
        "l_commitdate < l_receiptdate AND l_orderkey IN $orders",
        orders=db.mask(orders, "o_orderkey"),
    )
    return db.collect(
        orders,
        "o_orderpriority, count(*) AS order_count",
        "o_orderkey IN $late",
        "o_orderpriority",
        late=db.mask(late, "l_orderkey"),
    )


def lines_between(db: Engine, nations: pa.Table, order_filter: str, line_filter: str, select: str) -> Frame:
    """Those whose customer and supplier are both of these nations, with c_nationkey and s_nationkey."""
    suppliers = suppliers_in(db, nations, "s_suppkey, s_nationkey")
    customers = customers_in(db, nations, "c_custkey, c_nationkey")
    orders = db.scan(
        "orders",
        "o_orderkey, o_custkey",
        f"{order_filter} AND o_custkey IN $customers",
        customers=db.mask(customers, "c_custkey"),
    )
    lines = db.scan(
        "lineitem",
        f"l_orderkey, l_suppkey, {select}",
        f"{line_filter} AND l_orderkey IN $orders AND l_suppkey IN $suppliers",
        orders=db.mask(orders, "o_orderkey"),
        suppliers=db.mask(suppliers, "s_suppkey"),
    )
    customer = orders["o_custkey"][db.join(orders, "o_orderkey", lines["l_orderkey"])]
    lines["c_nationkey"] = customers["c_nationkey"][db.join(customers, "c_custkey", customer)]
    lines["s_nationkey"] = suppliers["s_nationkey"][db.join(suppliers, "s_suppkey", lines["l_suppkey"])]
    return lines


@plan
def q5(db: Engine) -> pa.Table:
    nations = nations_of_region(db, "ASIA")
    lines = lines_between(
        db, nations, within("o_orderdate", "1994-01-01", 12), "TRUE", f"{REVENUE} AS volume"
    )
    sums = db.collect(
        lines, "s_nationkey, sum(volume) AS revenue", "c_nationkey = s_nationkey", "s_nationkey"
    )
    return answer(
        "revenue DESC",
        n_name=names_of(nations, sums["s_nationkey"]),
        revenue=decimals(sums["revenue"], PRODUCT_SCALE),
    )


@plan
def q6(db: Engine) -> pa.Table:
    return db.collect(
        "lineitem",
        "sum(l_extendedprice * l_discount) AS revenue",
        within("l_shipdate", "1994-01-01", 12)
        + " AND l_discount BETWEEN 0.06 - 0.01 AND 0.06 + 0.01 AND l_quantity < 24",
    )


@plan
def q7(db: Engine) -> pa.Table:
    nations = nations_where(db, "n_name IN ('FRANCE', 'GERMANY')")
    shipped = "l_shipdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'"
    lines = lines_between(db, nations, "TRUE", shipped, f"year(l_shipdate) AS l_year, {REVENUE} AS volume")
    groups = "s_nationkey, c_nationkey, l_year"
    sums = db.collect(lines, f"{groups}, sum(volume) AS revenue", "s_nationkey <> c_nationkey", groups)
    return answer(
        "supp_nation, cust_nation, l_year",
        supp_nation=names_of(nations, sums["s_nationkey"]),
        cust_nation=names_of(nations, sums["c_nationkey"]),
        l_year=sums["l_year"],
        revenue=decimals(sums["revenue"], PRODUCT_SCALE),
    )


@plan
def q8(db: Engine) -> pa.Table:
    nations = db.collect(
        "nation",
        "n_nationkey, n_regionkey IN $regions AS is_market, n_name = 'BRAZIL' AS is_seller",
        regions=region_keys(db, "AMERICA"),
    )
    sellers = suppliers_in(db, nations.filter(nations["is_seller"]))
    customers = customers_in(db, nations.filter(nations["is_market"]))
    orders = db.scan(
        "orders",
        "o_orderkey, year(o_orderdate) AS o_year",
        "o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31' AND o_custkey IN $customers",
        customers=db.mask(customers, "c_custkey"),
    )
    lines = db.scan(
        "lineitem",
        f"l_orderkey, l_suppkey, {REVENUE} AS volume",
        "l_partkey IN $parts AND l_orderkey IN $orders",
        parts=parts_where(db, "p_type = 'ECONOMY ANODIZED STEEL'"),
        orders=db.mask(orders, "o_orderkey"),
    )
    lines["o_year"] = orders["o_year"][db.join(orders, "o_orderkey", lines["l_orderkey"])]
    return db.collect(
        lines,
        "o_year, sum(CASE WHEN l_suppkey IN $sellers THEN volume ELSE 0 END) / sum(volume) AS mkt_share",
        group_by="o_year",
        sellers=db.mask(sellers, "s_suppkey"),
    )


@plan
def q9(db: Engine) -> pa.Table:
    parts = parts_where(db, "p_name LIKE '%green%'")
    suppliers = db.scan("supplier", "s_suppkey, s_nationkey")
    supplies = db.scan(
        "partsupp", "ps_partkey, ps_suppkey, ps_supplycost", "ps_partkey IN $parts", parts=parts
    )
    lines = db.scan(
        "lineitem",
        f"l_orderkey, l_partkey, l_suppkey, l_quantity, {REVENUE} AS revenue",
        "l_partkey IN $parts",
        parts=parts,
    )
    lines["ps_supplycost"] = supplies["ps_supplycost"][supplies_of(db, supplies, lines)]
    lines["s_nationkey"] = suppliers["s_nationkey"][db.join(suppliers, "s_suppkey", lines["l_suppkey"])]
    orders = db.scan(
        "orders",
        "o_orderkey, year(o_orderdate) AS o_year",
        "o_orderkey IN $orders",
        orders=db.mask(lines, "l_orderkey"),
    )
    lines["o_year"] = orders["o_year"][db.join(orders, "o_orderkey", lines["l_orderkey"])]
    groups = "s_nationkey, o_year"
    sums = db.collect(
        lines, f"{groups}, sum(revenue - ps_supplycost * l_quantity) AS profit", group_by=groups
    )
    return answer(
        "nation, o_year DESC",
        nation=names_of(nations_where(db), sums["s_nationkey"]),
        o_year=sums["o_year"],
        sum_profit=decimals(sums["profit"], PRODUCT_SCALE),
    )


@plan
def q10(db: Engine) -> pa.Table:
    orders = db.scan("orders", "o_orderkey, o_custkey", within("o_orderdate", "1993-10-01", 3))
    lines = db.scan(
        "lineitem",
        f"l_orderkey, {REVENUE} AS revenue",
        "l_returnflag = 'R' AND l_orderkey IN $orders",
        orders=db.mask(orders, "o_orderkey"),
    )
    buyer = orders["o_custkey"][db.join(orders, "o_orderkey", lines["l_orderkey"])]
    buyers, revenue = group_sums(buyer, db.spans["o_custkey"], lines["revenue"])
    best = top(revenue, 20)
    shown = "c_name, c_acctbal, c_nationkey, c_address, c_phone, c_comment"
    customer = db.fetch("customer", "c_custkey", buyers[best], shown)
    return answer(
        "revenue DESC",
        20,
        c_custkey=customer["c_custkey"],
        c_name=customer["c_name"],
        revenue=decimals(revenue[best], PRODUCT_SCALE),
        c_acctbal=customer["c_acctbal"],
        n_name=names_of(nations_where(db), customer["c_nationkey"]),
        c_address=customer["c_address"],
        c_phone=customer["c_phone"],
        c_comment=customer["c_comment"],
    )


@plan
def q11(db: Engine) -> pa.Table:
    suppliers = suppliers_in(db, nations_where(db, "n_name = 'GERMANY'"))
    stock = db.scan(
        "partsupp",
        "ps_partkey, ps_supplycost * ps_availqty AS worth",
        "ps_suppkey IN $suppliers",
        suppliers=db.mask(suppliers, "s_suppkey"),
    )
    parts, worth = group_sums(stock["ps_partkey"], db.spans["ps_partkey"], stock["worth"])
    # An integer is above a fraction just if it is above its floor.
    rows = rows_where(worth > math.floor(int(worth.sum()) * Fraction(stock_fraction(db.scale))))
    rows = rows[ascending(-worth[rows])]
    return answer(ps_partkey=parts[rows], value=decimals(worth[rows], COLUMN_SCALE))


@plan
def q12(db: Engine) -> pa.Table:
    lines = db.scan(
        "lineitem",
        "l_orderkey, l_shipmode",
        "l_shipmode IN ('MAIL', 'SHIP') AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate AND "
        + within("l_receiptdate", "1994-01-01", 12),
    )
    urgent = db.scan("orders", "o_orderkey", "o_orderpriority IN ('1-URGENT', '2-HIGH')")
    return db.collect(
        lines,
        """l_shipmode, sum(CASE WHEN l_orderkey IN $urgent THEN 1 ELSE 0 END) AS high_line_count,
        sum(CASE WHEN l_orderkey IN $urgent THEN 0 ELSE 1 END) AS low_line_count""",
        group_by="l_shipmode",
        urgent=db.mask(urgent, "o_orderkey"),
    )


@plan
def q13(db: Engine) -> pa.Table:
    orders = db.scan("orders", "o_custkey", "o_comment NOT LIKE '%special%requests%'")
    counts = sum_by(orders["o_custkey"], db.spans["c_custkey"], 1)
    customers = {"c_count": counts[db.scan("customer", "c_custkey")["c_custkey"]]}
    found = db.collect(customers, "c_count, count(*) AS custdist", group_by="c_count")
    return answer("custdist DESC, c_count DESC", c_count=found["c_count"], custdist=found["custdist"])


@plan
def q14(db: Engine) -> pa.Table:
    return db.collect(
        "lineitem",
        f"""100.00 * sum(CASE WHEN l_partkey IN $parts THEN {REVENUE} ELSE 0 END) / sum({REVENUE})
        AS promo_revenue""",
        within("l_shipdate", "1995-09-01", 1),
        parts=parts_where(db, "p_type LIKE 'PROMO%'"),
    )


@plan
def q15(db: Engine) -> pa.Table:
    lines = db.scan("lineitem", f"l_suppkey, {REVENUE} AS revenue", within("l_shipdate", "1996-01-01", 3))
    sellers, revenue = group_sums(lines["l_suppkey"], db.spans["l_suppkey"], lines["revenue"])
    best = top(revenue, 1)
    supplier = db.fetch("supplier", "s_suppkey", sellers[best], "s_name, s_address, s_phone")
    return supplier.append_column("total_revenue", decimals(revenue[best], PRODUCT_SCALE))


@plan
def q16(db: Engine) -> pa.Table:
    sizes = (49, 14, 23, 45, 19, 3, 36, 9)
    blamed = db.scan("supplier", "s_suppkey", "s_comment LIKE '%Customer%Complaints%'")
    parts = db.scan(
        "part",
        "p_partkey, p_brand, p_type, p_size",
        f"p_brand <> 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%' AND p_size IN {sizes}",
    )
    offers = db.scan(
        "partsupp",
        "ps_partkey, ps_suppkey",
        "ps_partkey IN $parts AND ps_suppkey NOT IN $blamed",
        parts=db.mask(parts, "p_partkey"),
        blamed=db.mask(blamed, "s_suppkey"),
    )
    (brand, brands), (kind, kinds) = db.encode(parts, "p_brand", "p_type")
    size_span = max(sizes) + 1
    group = (brand * len(kinds) + kind) * size_span + parts["p_size"]
    counts = count_distinct(
        group[db.join(parts, "p_partkey", offers["ps_partkey"])],
        len(brands) * len(kinds) * size_span,
        offers["ps_suppkey"],
        db.spans["ps_suppkey"],
    )
    groups = rows_where(counts > 0)
    groups = groups[ascending(-counts[groups])]
    return answer(
        p_brand=brands.take(arrow(groups // (size_span * len(kinds)))),
        p_type=kinds.take(arrow(groups // size_span % len(kinds))),
        p_size=groups % size_span,
        supplier_cnt=counts[groups],
    )


@plan
def q17(db: Engine) -> pa.Table:
    lines = db.scan(
        "lineitem",
        "l_partkey, l_quantity, l_extendedprice",
        "l_partkey IN $parts",
        parts=parts_where(db, "p_brand = 'Brand#23' AND p_container = 'MED BOX'"),
    )
    part, span = lines["l_partkey"], db.spans["l_partkey"]
    lines["part_quantity"] = sum_by(part, span, lines["l_quantity"])[part]
    lines["part_lines"] = sum_by(part, span, 1)[part]
    return db.collect(
        lines,
        f"sum(l_extendedprice) / {7 * ONE} AS avg_yearly",
        "5 * l_quantity * part_lines < part_quantity",
    )


@plan
def q18(db: Engine) -> pa.Table:
    lines = db.scan("lineitem", "l_orderkey, l_quantity")
    quantities = sum_by(lines["l_orderkey"], db.spans["l_orderkey"], lines["l_quantity"])
    orders = db.scan(
        "orders",
        "o_orderkey, o_custkey, o_orderdate, o_totalprice",
        "o_orderkey IN $large",
        large=quantities > 300 * ONE,
    )
    best = top(orders["o_totalprice"], 100)
    customer = db.fetch("customer", "c_custkey", orders["o_custkey"][best], "c_name")
    order = orders["o_orderkey"][best]
    return answer(
        "o_totalprice DESC, o_orderdate",
        100,
        c_name=customer["c_name"],
        c_custkey=customer["c_custkey"],
        o_orderkey=order,
        o_orderdate=dates(orders["o_orderdate"][best]),
        o_totalprice=decimals(orders["o_totalprice"][best], COLUMN_SCALE),
        sum_quantity=decimals(quantities[order], COLUMN_SCALE),
    )


@plan
def q19(db: Engine) -> pa.Table:
    # A part has one brand, so it is of one kind at most.
    kind = """CASE
        WHEN p_brand = 'Brand#12' AND p_container IN ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG')
            AND p_size BETWEEN 1 AND 5 THEN 1
        WHEN p_brand = 'Brand#23' AND p_container IN ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK')
            AND p_size BETWEEN 1 AND 10 THEN 2
        WHEN p_brand = 'Brand#34' AND p_container IN ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG')
            AND p_size BETWEEN 1 AND 15 THEN 3
        ELSE 0 END"""
    parts = db.scan("part", f"p_partkey, {kind} AS kind", f"{kind} > 0")
    kinds = sum_by(parts["p_partkey"], db.spans["p_partkey"], parts["kind"])
    return db.collect(
        "lineitem",
        f"sum({REVENUE}) AS revenue",
        """l_shipmode IN ('AIR', 'AIR REG') AND l_shipinstruct = 'DELIVER IN PERSON' AND (
            l_quantity BETWEEN 1 AND 1 + 10 AND l_partkey IN $small
            OR l_quantity BETWEEN 10 AND 10 + 10 AND l_partkey IN $medium
            OR l_quantity BETWEEN 20 AND 20 + 10 AND l_partkey IN $large)""",
        small=kinds == 1,
        medium=kinds == 2,
        large=kinds == 3,
    )


@plan
def q20(db: Engine) -> pa.Table:
    suppliers = suppliers_in(db, nations_where(db, "n_name = 'CANADA'"), "s_suppkey, s_name, s_address")
    masks = {"suppliers": db.mask(suppliers, "s_suppkey"), "parts": parts_where(db, "p_name LIKE 'forest%'")}
    supplies = db.scan(
        "partsupp",
        "ps_partkey, ps_suppkey, ps_availqty",
        "ps_partkey IN $parts AND ps_suppkey IN $suppliers",
        **masks,
    )
    lines = db.scan(
        "lineitem",
        "l_partkey, l_suppkey, l_quantity",
        within("l_shipdate", "1994-01-01", 12) + " AND l_partkey IN $parts AND l_suppkey IN $suppliers",
        **masks,
    )
    supply = supplies_of(db, supplies, lines)
    shipped = sum_by(supply, len(supplies["ps_partkey"]), lines["l_quantity"])[supply]
    has_excess = supplies["ps_availqty"][supply].astype("int64") * (2 * ONE) > shipped
    excess = sum_by(lines["l_suppkey"], db.spans["l_suppkey"], has_excess) > 0
    found = db.collect(suppliers, "s_name, s_address", "s_suppkey IN $excess", excess=excess)
    return answer("s_name", s_name=found["s_name"], s_address=found["s_address"])


@plan
def q21(db: Engine) -> pa.Table:
    suppliers = suppliers_in(db, nations_where(db, "n_name = 'SAUDI ARABIA'"), "s_suppkey, s_name")
    finished = db.scan("orders", "o_orderkey", "o_orderstatus = 'F'")
    lines = db.scan(
        "lineitem",
        "l_orderkey, l_suppkey, CASE WHEN l_receiptdate > l_commitdate THEN 1 ELSE 0 END AS late",
        "l_orderkey IN $finished",
        finished=db.mask(finished, "o_orderkey"),
    )
    suspects = db.scan(
        lines,
        "l_orderkey, l_suppkey",
        "late = 1 AND l_suppkey IN $suppliers",
        suppliers=db.mask(suppliers, "s_suppkey"),
    )
    lines = db.scan(
        lines, "l_orderkey, l_suppkey, late", "l_orderkey IN $orders", orders=db.mask(suspects, "l_orderkey")
    )
    # One suspect stands for its order. If another has a different supplier, neither is alone in being late.
    suspect, count = db.join(suspects, "l_orderkey", lines["l_orderkey"]), len(suspects["l_orderkey"])
    is_other = lines["l_suppkey"] != suspects["l_suppkey"][suspect]
    is_blamed = (sum_by(suspect, count, is_other) > 0) & (
        sum_by(suspect, count, is_other * lines["late"]) == 0
    )
    waits = sum_by(lines["l_suppkey"], db.spans["s_suppkey"], is_blamed[suspect] * lines["late"])
    suppliers["waits"] = waits[suppliers["s_suppkey"]]
    found = db.collect(suppliers, "s_name, waits", "waits > 0")
    sums = found.group_by("s_name", use_threads=False).aggregate([("waits", "sum")])
    return answer("numwait DESC, s_name", 100, s_name=sums["s_name"], numwait=sums["waits_sum"])


@plan
def q22(db: Engine) -> pa.Table:
    code = "substring(c_phone, 1, 2)"
    # A balance above the average of those above 0 is one of them.
    customers = db.scan(
        "customer",
        f"c_custkey, c_acctbal, {code} AS cntrycode",
        f"c_acctbal > 0 AND {code} IN ('13', '31', '23', '29', '30', '18', '17')",
    )
    orders = db.scan(
        "orders", "o_custkey", "o_custkey IN $customers", customers=db.mask(customers, "c_custkey")
    )
    buyers = db.mask(orders, "o_custkey")
    balances = customers["c_acctbal"]
    sums = db.collect(
        customers,
        "cntrycode, count(*) AS numcust, sum(c_acctbal) AS total",
        f"c_acctbal * {len(balances)} > {int(balances.sum())} AND c_custkey NOT IN $buyers",
        "cntrycode",
        buyers=buyers,
    )
    return answer(
        cntrycode=sums["cntrycode"], numcust=sums["numcust"], totacctbal=decimals(sums["total"], COLUMN_SCALE)
    )
