SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.close_order(n integer) RETURNS integer
    LANGUAGE sql
    AS $$ UPDATE orders SET status = 'Cancelled' WHERE id = n RETURNING id $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.customers (
    id integer NOT NULL,
    name text NOT NULL,
    email text,
    tier text NOT NULL
);
CREATE SEQUENCE public.invoice_no
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE public.order_items (
    order_id integer NOT NULL,
    line integer NOT NULL,
    sku text NOT NULL,
    quantity integer NOT NULL
);
CREATE TABLE public.orders (
    id integer NOT NULL,
    customer_id integer NOT NULL,
    amount numeric(12,2) NOT NULL,
    status text NOT NULL,
    note text,
    placed_on date NOT NULL,
    CONSTRAINT orders_amount_check CHECK ((amount >= (0)::numeric))
);
CREATE TABLE public.page_views (
    path text,
    hits integer
);
CREATE TABLE public.payments (
    id integer NOT NULL,
    order_id integer NOT NULL,
    amount numeric(12,2) NOT NULL
);
INSERT INTO public.customers VALUES (1, '王小明', 'ming@example.com', 'gold');
INSERT INTO public.customers VALUES (3, 'R&D <Lab>', NULL, 'basic');
INSERT INTO public.customers VALUES (4, '林大華', 'hua@example.com', 'gold');
INSERT INTO public.customers VALUES (2, 'Zoë O''Neil', 'zoe@example.com', 'gold');
INSERT INTO public.order_items VALUES (1001, 1, 'TEA-1', 2);
INSERT INTO public.order_items VALUES (1001, 2, 'CUP-4', 6);
INSERT INTO public.order_items VALUES (1002, 1, 'TEA-1', 1);
INSERT INTO public.order_items VALUES (1005, 1, 'TEA-9', 3);
INSERT INTO public.order_items VALUES (1006, 1, 'CUP-4', 2);
INSERT INTO public.orders VALUES (1001, 1, 1200.00, 'Paid', NULL, '2026-01-05');
INSERT INTO public.orders VALUES (1002, 2, 850.00, 'Pending', 'ring first; 50% paid', '2026-02-11');
INSERT INTO public.orders VALUES (1004, 3, 560.25, 'Shipped', '', '2026-03-01');
INSERT INTO public.orders VALUES (1006, 1, 99.99, 'Pending', 'door code :4711', '2026-04-20');
INSERT INTO public.orders VALUES (1005, 2, 1501.00, 'Cancelled', NULL, '2026-03-09');
INSERT INTO public.page_views VALUES ('/cart', 3);
INSERT INTO public.page_views VALUES ('/cart', 3);
INSERT INTO public.page_views VALUES ('/home', 9);
INSERT INTO public.payments VALUES (1, 1001, 1200.00);
INSERT INTO public.payments VALUES (2, 1004, 560.25);
SELECT pg_catalog.setval('public.invoice_no', 1, false);
ALTER TABLE ONLY public.customers
    ADD CONSTRAINT customers_email_key UNIQUE (email);
ALTER TABLE ONLY public.customers
    ADD CONSTRAINT customers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.order_items
    ADD CONSTRAINT order_items_pkey PRIMARY KEY (order_id, line);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.payments
    ADD CONSTRAINT payments_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.order_items
    ADD CONSTRAINT order_items_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_customer_id_fkey FOREIGN KEY (customer_id) REFERENCES public.customers(id);
ALTER TABLE ONLY public.payments
    ADD CONSTRAINT payments_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id);
