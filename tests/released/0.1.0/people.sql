SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.gst_npu_count_change() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO '$user', 'public'
    AS $$BEGIN UPDATE gst_npu_gallery SET revision = revision + 1; RETURN NULL; END$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.gst_npu_faces (
    id bigint NOT NULL,
    name text NOT NULL,
    source text NOT NULL,
    added timestamp with time zone DEFAULT now() NOT NULL,
    embedding bytea NOT NULL
);
ALTER TABLE public.gst_npu_faces ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.gst_npu_faces_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.gst_npu_gallery (
    version integer NOT NULL,
    revision bigint NOT NULL,
    model text NOT NULL,
    fingerprint text NOT NULL
);
INSERT INTO public.gst_npu_faces OVERRIDING SYSTEM VALUE VALUES (1, 'Red', 'red.png', '2026-12-29 05:04:22+00', '\xd6fe7f3fa447823b098c913b');
INSERT INTO public.gst_npu_gallery VALUES (1, 1, 'colour', 'feb4532e251b17e7590029503f1bc40514b93353b33468a6b48de61e95385e8c');
SELECT pg_catalog.setval('public.gst_npu_faces_id_seq', 1, true);
ALTER TABLE ONLY public.gst_npu_faces
    ADD CONSTRAINT gst_npu_faces_pkey PRIMARY KEY (id);
CREATE INDEX gst_npu_faces_name_idx ON public.gst_npu_faces USING btree (name);
CREATE TRIGGER count_change BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON public.gst_npu_faces FOR EACH STATEMENT EXECUTE FUNCTION public.gst_npu_count_change();
