"""Reindenting reporting queries."""

import sqlparse

WORDS = ["id", "name", "total", "price", "created_at", "status", "region", "owner_id", "amount", "sku"]


def query(rng, nested=True):
    def column():
        return f"{rng.choice('abc')}.{rng.choice(WORDS)}"

    source = f"({query(rng, nested=False)})" if nested else "orders"
    return (
        f"select {', '.join(column() for _ in range(4))}, sum({column()} * {rng.randrange(99)}) as s, "
        f"case when {column()} > {rng.random():.2f} then 'high' else 'low' end as level "
        f"from {source} a left join customers b on {column()} = {column()} "
        f"where {column()} in (1, 2, {rng.randrange(999)}) and {column()} like '%{rng.choice(WORDS)}%' "
        f"group by {column()}, {column()} order by {column()} desc limit {rng.randrange(500)}"
    )


def results(rng):
    for _ in range(20):
        yield sqlparse.format(query(rng), reindent=True, keyword_case="upper")
