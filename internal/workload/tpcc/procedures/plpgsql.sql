-- The five transactions of TPC-C in PL/pgSQL, for PostgreSQL and openGauss. Clauses are those of revision 5.11.
--
-- A call is a transaction of its own: it commits when the function returns, and an exception rolls it back. No function
-- catches one, since that would cost a subtransaction. Each returns what its terminal displays, as one text with |
-- between the values and - for NULL.
--
-- All transactions lock rows in one order: district, then stock by warehouse and item or else the customer, then the
-- warehouse. The SQL keeps to what PostgreSQL 9.2 had, from which openGauss comes. There a SELECT INTO fails unless it
-- finds exactly one row, so a row that may be missing is read through a subquery or an outer join.

-- New-Order, clause 2.4.2. The first three arrays have an entry for each line of the order.
-- in_sequence has the numbers of the lines, in the order in which their stock is locked. It leaves out a line that
-- has the item and the supplier of an earlier one. Such lines are in in_repeats, which is NULL if there is none.
CREATE FUNCTION dbdyno_bmsql_new_order(
    in_warehouse integer, in_district integer, in_customer integer, in_now timestamp,
    in_items integer[], in_suppliers integer[], in_quantities integer[], in_sequence integer[], in_repeats integer[]
) RETURNS text LANGUAGE plpgsql AS $$
-- {label}
DECLARE
    line_count integer := array_length(in_items, 1);
    batch integer[] := in_sequence;
    repeats_done integer := 0;
    order_id integer;
    district_tax numeric;
    warehouse_tax numeric;
    discount numeric;
    last_name text;
    credit text;
    lines_entered bigint;
    amount_sum numeric;
    lines_shown text;
    missing_line integer;
    unused_item integer;
BEGIN
    -- 2.4.2.2: the warehouse's tax, and the customer's discount, last name and credit.
    SELECT w_tax, c_discount, c_last, c_credit INTO warehouse_tax, discount, last_name, credit
    FROM bmsql_warehouse
        LEFT JOIN bmsql_customer ON c_w_id = in_warehouse AND c_d_id = in_district AND c_id = in_customer
    WHERE w_id = in_warehouse;
    IF last_name IS NULL THEN
        RAISE 'bmsql_customer has no row for warehouse %, district %, customer %',
            in_warehouse, in_district, in_customer;
    END IF;

    -- 2.4.2.2: the district's tax, and its next order number.
    UPDATE bmsql_district SET d_next_o_id = d_next_o_id + 1
    WHERE d_w_id = in_warehouse AND d_id = in_district
    RETURNING d_next_o_id - 1, d_tax INTO order_id, district_tax;
    IF NOT FOUND THEN
        RAISE 'bmsql_district has no row for warehouse %, district %', in_warehouse, in_district;
    END IF;

    -- 2.4.2.2: a row in ORDER, without a carrier, and one in NEW-ORDER.
    INSERT INTO bmsql_oorder (o_w_id, o_d_id, o_id, o_c_id, o_ol_cnt, o_all_local, o_entry_d)
    VALUES (in_warehouse, in_district, order_id, in_customer, line_count,
        (in_warehouse = ALL (in_suppliers))::integer, in_now);
    INSERT INTO bmsql_new_order (no_w_id, no_d_id, no_o_id) VALUES (in_warehouse, in_district, order_id);

    -- 2.4.2.2: each line reads its item, takes from its supplier's stock, and gets a row in ORDER-LINE. One statement
    -- does all lines (2.3.1). A statement changes a row only once, so it runs again for each repeated item.
    LOOP
        WITH taken AS (
            UPDATE bmsql_stock SET
                s_quantity = CASE WHEN s_quantity - in_quantities[line] < 10 THEN s_quantity + 91 ELSE s_quantity END
                    - in_quantities[line],
                s_ytd = s_ytd + in_quantities[line],
                s_order_cnt = s_order_cnt + 1,
                s_remote_cnt = s_remote_cnt + (s_w_id <> in_warehouse)::integer
            FROM (SELECT unnest(batch) AS line) AS lines JOIN bmsql_item ON i_id = in_items[line]
            WHERE s_w_id = in_suppliers[line] AND s_i_id = in_items[line]
            RETURNING line, s_i_id, s_w_id, s_quantity, i_name, i_price,
                in_quantities[line] * i_price AS amount,
                CASE WHEN i_data LIKE '%ORIGINAL%' AND s_data LIKE '%ORIGINAL%' THEN 'B' ELSE 'G' END AS brand,
                CASE in_district
                    WHEN 1 THEN s_dist_01 WHEN 2 THEN s_dist_02 WHEN 3 THEN s_dist_03 WHEN 4 THEN s_dist_04
                    WHEN 5 THEN s_dist_05 WHEN 6 THEN s_dist_06 WHEN 7 THEN s_dist_07 WHEN 8 THEN s_dist_08
                    WHEN 9 THEN s_dist_09 ELSE s_dist_10
                END AS district_info
        ), entered AS (
            INSERT INTO bmsql_order_line (ol_w_id, ol_d_id, ol_o_id, ol_number,
                ol_i_id, ol_supply_w_id, ol_quantity, ol_amount, ol_dist_info)
            SELECT in_warehouse, in_district, order_id, line, s_i_id, s_w_id, in_quantities[line], amount, district_info
            FROM taken
        )
        SELECT coalesce(lines_entered, 0) + count(*),
            coalesce(amount_sum, 0) + coalesce(sum(amount), 0),
            concat_ws('|', lines_shown,
                string_agg(concat_ws('|', line, i_name, s_quantity, brand, i_price, amount), '|'))
        INTO lines_entered, amount_sum, lines_shown
        FROM taken;

        EXIT WHEN in_repeats[repeats_done + 1] IS NULL;
        repeats_done := repeats_done + 1;
        batch := ARRAY[in_repeats[repeats_done]];
    END LOOP;

    -- 2.4.2.2 and 2.4.3.3: the total, and the display. Its 0 says that no item was unused.
    IF lines_entered = line_count THEN
        RETURN concat_ws('|', order_id, last_name, credit, discount, warehouse_tax, district_tax, 0,
            round(amount_sum * (1 - discount) * (1 + warehouse_tax + district_tax), 2), lines_shown);
    END IF;

    SELECT min(line) INTO missing_line
    FROM (SELECT unnest(in_sequence) AS line) AS lines JOIN bmsql_item ON i_id = in_items[line]
    WHERE (SELECT s_i_id FROM bmsql_stock WHERE s_w_id = in_suppliers[line] AND s_i_id = i_id) IS NULL;
    IF missing_line IS NOT NULL THEN
        RAISE 'bmsql_stock has no row for warehouse %, item %', in_suppliers[missing_line], in_items[missing_line];
    END IF;

    -- 2.4.2.3 and 2.4.3.4: an unused item rolls the order back, now that all its other lines have been done.
    SELECT min(item) INTO unused_item
    FROM (SELECT unnest(in_items) AS item) AS items
    WHERE (SELECT i_id FROM bmsql_item WHERE i_id = item) IS NULL;
    RAISE 'rolled back as intended: %',
        concat_ws('|', order_id, last_name, credit, discount, warehouse_tax, district_tax, unused_item, '-');
END $$;

-- Payment, clause 2.5.2. One of in_customer and in_last_name is NULL.
CREATE FUNCTION dbdyno_bmsql_payment(
    in_warehouse integer, in_district integer, in_amount numeric, in_now timestamp,
    in_customer_warehouse integer, in_customer_district integer, in_customer integer, in_last_name text
) RETURNS text LANGUAGE plpgsql AS $$
-- {label}
DECLARE
    customer integer := in_customer;
    matches integer[];
    warehouse_name text;
    warehouse_address text;
    district_name text;
    district_address text;
    customer_shown text;
BEGIN
    -- 2.5.2.2, case 2: the customer at position n/2, rounded up, in the order of first names.
    IF customer IS NULL THEN
        SELECT ARRAY(
            SELECT c_id FROM bmsql_customer
            WHERE c_w_id = in_customer_warehouse AND c_d_id = in_customer_district AND c_last = in_last_name
            ORDER BY c_first
        ) INTO matches;
        customer := matches[ceil(array_length(matches, 1) / 2.0)::integer];
        IF customer IS NULL THEN
            RAISE 'bmsql_customer has no row for warehouse %, district %, last name %',
                in_customer_warehouse, in_customer_district, in_last_name;
        END IF;
    END IF;

    -- 2.5.2.2: the district gets the amount.
    UPDATE bmsql_district SET d_ytd = d_ytd + in_amount
    WHERE d_w_id = in_warehouse AND d_id = in_district
    RETURNING d_name, concat_ws('|', d_street_1, d_street_2, d_city, d_state, d_zip)
    INTO district_name, district_address;
    IF NOT FOUND THEN
        RAISE 'bmsql_district has no row for warehouse %, district %', in_warehouse, in_district;
    END IF;

    -- 2.5.2.2: the customer pays it. With bad credit, the payment is noted in front of the customer's data, of which
    -- the display has 200 characters (2.5.3.3).
    UPDATE bmsql_customer SET
        c_balance = c_balance - in_amount,
        c_ytd_payment = c_ytd_payment + in_amount,
        c_payment_cnt = c_payment_cnt + 1,
        c_data = CASE WHEN c_credit = 'BC'
            THEN substr(concat_ws(' ', c_id, c_d_id, c_w_id, in_district, in_warehouse, in_amount, '|', c_data), 1, 500)
            ELSE c_data END
    WHERE c_w_id = in_customer_warehouse AND c_d_id = in_customer_district AND c_id = customer
    RETURNING concat_ws('|', c_id, c_first, c_middle, c_last, c_street_1, c_street_2, c_city, c_state, c_zip, c_phone,
        c_since, c_credit, c_credit_lim, c_discount, c_balance,
        CASE WHEN c_credit = 'BC' THEN substr(c_data, 1, 200) ELSE '-' END)
    INTO customer_shown;
    IF NOT FOUND THEN
        RAISE 'bmsql_customer has no row for warehouse %, district %, customer %',
            in_customer_warehouse, in_customer_district, customer;
    END IF;

    -- 2.5.2.2: the warehouse gets it too. Every Payment there waits for this row, so it is locked last.
    UPDATE bmsql_warehouse SET w_ytd = w_ytd + in_amount
    WHERE w_id = in_warehouse
    RETURNING w_name, concat_ws('|', w_street_1, w_street_2, w_city, w_state, w_zip)
    INTO warehouse_name, warehouse_address;
    IF NOT FOUND THEN
        RAISE 'bmsql_warehouse has no row for warehouse %', in_warehouse;
    END IF;

    -- 2.5.2.2: a row in HISTORY, with four spaces between the two names.
    INSERT INTO bmsql_history (h_c_id, h_c_d_id, h_c_w_id, h_d_id, h_w_id, h_date, h_amount, h_data)
    VALUES (customer, in_customer_district, in_customer_warehouse, in_district, in_warehouse, in_now, in_amount,
        concat(warehouse_name, '    ', district_name));

    -- 2.5.3.3: the display.
    RETURN concat_ws('|', warehouse_address, district_address, customer_shown);
END $$;

-- Order-Status, clause 2.6.2. One of in_customer and in_last_name is NULL.
CREATE FUNCTION dbdyno_bmsql_order_status(
    in_warehouse integer, in_district integer, in_customer integer, in_last_name text
) RETURNS text LANGUAGE plpgsql STABLE AS $$
-- {label}
DECLARE
    customer integer := in_customer;
    matches integer[];
    order_id integer;
    customer_shown text;
    order_shown text;
    lines_shown text[];
BEGIN
    -- 2.6.2.2, case 2: the customer at position n/2, rounded up, in the order of first names.
    IF customer IS NULL THEN
        SELECT ARRAY(
            SELECT c_id FROM bmsql_customer
            WHERE c_w_id = in_warehouse AND c_d_id = in_district AND c_last = in_last_name
            ORDER BY c_first
        ) INTO matches;
        customer := matches[ceil(array_length(matches, 1) / 2.0)::integer];
        IF customer IS NULL THEN
            RAISE 'bmsql_customer has no row for warehouse %, district %, last name %',
                in_warehouse, in_district, in_last_name;
        END IF;
    END IF;

    -- 2.6.2.2: the customer's balance and names.
    SELECT (
        SELECT concat_ws('|', c_id, c_balance, c_first, c_middle, c_last) FROM bmsql_customer
        WHERE c_w_id = in_warehouse AND c_d_id = in_district AND c_id = customer
    ) INTO customer_shown;
    IF customer_shown IS NULL THEN
        RAISE 'bmsql_customer has no row for warehouse %, district %, customer %', in_warehouse, in_district, customer;
    END IF;

    -- 2.6.2.2: the customer's last order.
    SELECT (
        SELECT concat_ws('|', o_id, o_entry_d, coalesce(o_carrier_id::text, '-')) FROM bmsql_oorder
        WHERE o_w_id = in_warehouse AND o_d_id = in_district AND o_c_id = customer
        ORDER BY o_id DESC LIMIT 1
    ) INTO order_shown;
    order_id := split_part(order_shown, '|', 1)::integer;
    IF order_id IS NULL THEN
        RAISE 'bmsql_oorder has no row for warehouse %, district %, customer %', in_warehouse, in_district, customer;
    END IF;

    -- 2.6.2.2: all its lines.
    SELECT ARRAY(
        SELECT concat_ws('|', ol_i_id, ol_supply_w_id, ol_quantity, ol_amount, coalesce(ol_delivery_d::text, '-'))
        FROM bmsql_order_line
        WHERE ol_w_id = in_warehouse AND ol_d_id = in_district AND ol_o_id = order_id
        ORDER BY ol_number
    ) INTO lines_shown;
    IF lines_shown[1] IS NULL THEN
        RAISE 'bmsql_order_line has no row for warehouse %, district %, order %', in_warehouse, in_district, order_id;
    END IF;

    -- 2.6.3.3: the display.
    RETURN concat_ws('|', customer_shown, order_shown, array_to_string(lines_shown, '|'));
END $$;

-- Delivery, clause 2.7.4, as one transaction. Each statement works on all ten districts (2.3.1).
CREATE FUNCTION dbdyno_bmsql_delivery(
    in_warehouse integer, in_carrier integer, in_now timestamp
) RETURNS text LANGUAGE plpgsql AS $$
-- {label}
DECLARE
    orders integer[]; -- by district
    dequeued bigint;
    credited integer[];
    district integer;
    customer integer;
BEGIN
    -- 2.7.4.2: the oldest new order of each district. A district that has none is skipped.
    SELECT ARRAY(
        SELECT (
            SELECT no_o_id FROM bmsql_new_order
            WHERE no_w_id = in_warehouse AND no_d_id = id
            ORDER BY no_o_id LIMIT 1 FOR UPDATE)
        FROM generate_series(1, 10) AS districts (id)
    ) INTO orders;

    -- 2.7.4.2: those orders are no longer new. The last condition has the planner expect fewer districts. Without
    -- statistics, it would otherwise read all of a warehouse's new orders.
    DELETE FROM bmsql_new_order
    USING (VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9), (10)) AS districts (id)
    WHERE no_w_id = in_warehouse AND no_d_id = id AND no_o_id = orders[id] AND orders[id] > 0;
    GET DIAGNOSTICS dequeued = ROW_COUNT;

    -- 2.7.4.2: each order gets the carrier, its lines get the date, and its customer owes the sum of their amounts.
    WITH carried AS (
        UPDATE bmsql_oorder SET o_carrier_id = in_carrier
        FROM (VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9), (10)) AS districts (id)
        WHERE o_w_id = in_warehouse AND o_d_id = id AND o_id = orders[id]
        RETURNING o_d_id, o_id, o_c_id
    ), dated AS (
        UPDATE bmsql_order_line SET ol_delivery_d = in_now
        FROM carried
        WHERE ol_w_id = in_warehouse AND ol_d_id = o_d_id AND ol_o_id = o_id
        RETURNING o_d_id, o_c_id, ol_amount
    ), charged AS (
        UPDATE bmsql_customer SET c_balance = c_balance + amount, c_delivery_cnt = c_delivery_cnt + 1
        FROM (SELECT o_d_id, o_c_id, sum(ol_amount) AS amount FROM dated GROUP BY o_d_id, o_c_id) AS sums
        WHERE c_w_id = in_warehouse AND c_d_id = o_d_id AND c_id = o_c_id
        RETURNING c_d_id
    )
    SELECT array_agg(c_d_id) INTO credited FROM charged;

    -- 2.7.2.2: the order that was delivered in each district, for the result file.
    IF coalesce(array_length(credited, 1), 0) = dequeued THEN
        RETURN array_to_string(orders, '|', '-');
    END IF;

    SELECT min(id) INTO district
    FROM generate_series(1, 10) AS districts (id)
    WHERE orders[id] IS NOT NULL AND NOT coalesce(id = ANY (credited), false);
    SELECT min(o_c_id) INTO customer FROM bmsql_oorder
    WHERE o_w_id = in_warehouse AND o_d_id = district AND o_id = orders[district];
    IF customer IS NULL THEN
        RAISE 'bmsql_oorder has no row for warehouse %, district %, order %', in_warehouse, district, orders[district];
    END IF;
    PERFORM 1 FROM bmsql_customer WHERE c_w_id = in_warehouse AND c_d_id = district AND c_id = customer;
    IF NOT FOUND THEN
        RAISE 'bmsql_customer has no row for warehouse %, district %, the customer of order %',
            in_warehouse, district, orders[district];
    END IF;
    RAISE 'bmsql_order_line has no row for warehouse %, district %, order %', in_warehouse, district, orders[district];
END $$;

-- Stock-Level, clause 2.8.2.
CREATE FUNCTION dbdyno_bmsql_stock_level(
    in_warehouse integer, in_district integer, in_threshold integer
) RETURNS text LANGUAGE plpgsql STABLE AS $$
-- {label}
DECLARE
    next_order integer;
    low_stock bigint;
BEGIN
    -- 2.8.2.2: the district's next order number.
    SELECT (SELECT d_next_o_id FROM bmsql_district WHERE d_w_id = in_warehouse AND d_id = in_district) INTO next_order;
    IF next_order IS NULL THEN
        RAISE 'bmsql_district has no row for warehouse %, district %', in_warehouse, in_district;
    END IF;

    -- 2.8.2.2: the distinct items of its last 20 orders whose stock is below the threshold. An item has one row of
    -- stock, however often it is in the array. The bounds are subqueries so that the planner does not see their
    -- values: it would find no such orders in its statistics, and plan each call anew.
    SELECT count(*) INTO low_stock
    FROM bmsql_stock
    WHERE s_w_id = in_warehouse AND s_quantity < in_threshold AND s_i_id = ANY (ARRAY(
        SELECT ol_i_id FROM bmsql_order_line
        WHERE ol_w_id = in_warehouse AND ol_d_id = in_district
            AND ol_o_id >= (SELECT next_order - 20) AND ol_o_id < (SELECT next_order)));

    -- 2.8.3.3: the display.
    RETURN low_stock::text;
END $$;
