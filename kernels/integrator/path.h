// The one integrator: a path tracer with next-event estimation, MIS and Russian roulette.
//
// A path traces no rays itself. It says which it wants, so a back end may trace them when it suits.
#pragma once
#include "bsdf/layered.h"
#include "integrator/camera.h"
#include "film/film.h"
#include "light/any.h"
#include "light/environment.h"
#include "integrator/path_state.h"
#include "bvh/query.h"

constexpr u32 ROULETTE_AFTER_BOUNCE = 2;

KERNEL_FN Vec3 share_of(Vec3 part, Vec3 whole) {
    const auto share = [](f32 a, f32 b) { return b > 0.0f ? a / b : 0.0f; };
    return {share(part.x, whole.x), share(part.y, whole.y), share(part.z, whole.z)};
}

KERNEL_FN Vec3 transmittance(const KernelScene& scene, u32 medium, f32 distance) {
    if (!RICH || medium == NONE || !(distance < FAR)) return splat(1.0f);
    const Vec3 depth = scene.materials[medium].absorption * -distance;
    return {MATH(expf)(depth.x), MATH(expf)(depth.y), MATH(expf)(depth.z)};
}

struct Path : PathState {
    KERNEL_FN void start(const KernelScene& scene, const SampleJob& job, u32 at, u32 sample) {
        const u32 column = job.left + at % job.width, row = job.top + job.first_row + at / job.width * job.row_step;
        pixel = at, sampler = {hash(job.seed, row << 16 ^ (column & 0xffffu)), sample};
        if (sample == 0) FilmPixel{job, pixel}.clear();
        const Ray ray = camera_ray(scene, job, int(column), int(row), sampler);
        origin = ray.origin, direction = ray.direction;
        seed = sampler.next_bits(), alive = true, shadows[0].distance = shadows[1].distance = 0.0f;
        radiance = splat(0.0f), throughput = splat(1.0f), alpha = 1.0f, scatter_pdf = travelled = 0.0f, bounce = 0;
        if (RICH) passage = {}, passage.kind = RAY_CAMERA, passage.media[0] = passage.media[1] = NONE;
        if (RICH && ray.t_min > 0.0f) passage.t_min = FAR, throughput = splat(0.0f), alpha = 0.0f;
        if (PASSES) split = {};
    }

    // Takes the answer to `probe()`. Splats before it pass the share `clear`, and stop the ray by chance at `stopped`.
    KERNEL_FN void shade(const KernelScene& scene, const SampleJob& job, const Hit& hit, f32 clear = 1.0f, f32 stopped = FAR) {
        alive = false, shadows[0].distance = shadows[1].distance = 0.0f;
        if (hit.copy == NONE) return cross_lamps(scene, job, stopped), dim(clear), escape(scene, job);
        Surface surface = surface_at(scene, hit, direction, ray_width(scene.camera, travelled + hit.t), to_unit(seed), bounce == 0);
        if (RICH && repeats_last_surface(hit, surface)) {
            passage.t_min = hit.t * (1.0f + 4.0f * STEP) + surface.lift, alive = true;
            return dim(clear);
        }
        travelled += hit.t;
        if (RICH) {
            const u32 flags = bounce == 0 ? flags_of(scene, hit.copy) : 0;
            const u32 medium = surface.parameters.solid && !surface.front ? surface.material : passage.medium(crosses(direction));
            cross_lamps(scene, job, SPLATS ? lesser(hit.t, stopped) : hit.t), dim(clear);
            if (flags & COPY_HOLDOUT) return void(alpha = 0.0f);
            throughput = throughput * transmittance(scene, medium, hit.t);
            if (PASSES && flags & COPY_CATCHER) catch_shadows(scene, job, surface);
            if (largest(surface.emission) > 0.0f) {
                const f32 pdf = bounce == 0 ? 0.0f : emission_pdf(scene, receiver(), hit, surface, direction);
                collect(job, throughput * surface.emission * scatter_weight(job, pdf), SPLIT_EMISSION);
            }
            passage.media[0] = medium, passage.media[1] = !surface.parameters.solid ? medium : surface.front ? surface.material : NONE;
        }

        const Basis basis(surface.normal);
        const Bsdf bsdf(scene.albedos, surface.parameters, basis.to_local(-direction), basis.to_local(surface.coat_normal));
        if (PASSES && bounce == 0 && !catching() && !(stopped < FAR)) describe(scene, {job, pixel}, hit.copy, surface.material, bsdf.albedo, surface.normal);
        if (!catching() && (bounce == job.bounces || (RICH && passage.spent))) return;
        ++bounce, origin = surface.position;
        if (RICH) leave(hit, surface, bsdf.transmits());
        const Vec2 choices = sampler.next_pair();
        aim_shadows(scene, job, surface, basis, bsdf, choices.x);
        if (!catching()) scatter(scene, job, surface, basis, bsdf, choices.y);
    }

    // Takes a miss as the answer to `shadow_probe(i)`.
    KERNEL_FN void light_arrives(const SampleJob& job, u32 i) {
        if (catching()) FilmPixel{job, pixel}.pass(SUM_CATCHER).rgb.y += mean(shadows[i].gain);
        else if (PASSES && bounce == 1) add(job, shadows[i].gain, split.shadows[i], crosses(shadows[i].direction));
        else collect(job, shadows[i].gain, 0);
    }

    KERNEL_FN void add_to_film(const SampleJob& job) const { FilmPixel{job, pixel}.add_sample({radiance, alpha}); }

    // `unscattered` is the split for light that the camera sees directly.
    KERNEL_FN void collect(const SampleJob& job, Vec3 light, u32 unscattered) {
        if (bounce > 0) add(job, light, PASSES ? split.diffuse : splat(0.0f), PASSES && split.crossed);
        else if (is_finite(light)) radiance += light, FilmPixel{job, pixel}.add(SUM_SPLITS, unscattered, light);
    }

    KERNEL_FN static void describe(const KernelScene& scene, const FilmPixel& film, u32 copy, u32 material, Vec3 albedo, Vec3 normal) {
        film.add(SUM_ALBEDO, 0, lesser(albedo, splat(1.0f))), film.add(SUM_NORMAL, 0, normal);
        if (!film.has(SUM_MATTES)) return;
        film.add_id(0, scene.copy_ids[2 * copy]), film.add_id(1, scene.copy_ids[2 * copy + 1]), film.add_id(2, scene.material_ids[material]);
    }

private:
    KERNEL_FN void dim(f32 clear) {
        if (SPLATS) throughput = throughput * clear;
    }

    // The MIS weight of light that the last scattered ray has found, and that sampling finds with density `pdf`.
    KERNEL_FN f32 scatter_weight(const SampleJob& job, f32 pdf) const {
        if (bounce == 0 || !(pdf > 0.0f)) return 1.0f;
        return RICH && job.strategy != STRATEGY_MIS ? f32(job.strategy == STRATEGY_BSDF) : mis_weight(scatter_pdf, pdf);
    }

    KERNEL_FN f32 light_weight(const SampleJob& job, f32 pdf, f32 scattered) const {
        if (!(pdf > 0.0f) || catching()) return 1.0f;
        return RICH && job.strategy != STRATEGY_MIS ? f32(job.strategy == STRATEGY_LIGHTS) : mis_weight(pdf, scattered);
    }

    // Light that the first surface has scattered: through itself, or else by this share diffusely.
    KERNEL_FN void add(const SampleJob& job, Vec3 light, Vec3 diffuse, bool crossed) {
        if (!is_finite(light)) return;
        const u32 indirect = bounce > 1;
        if (RICH && largest(light) > job.clamps[indirect]) light = light * (job.clamps[indirect] / largest(light));
        radiance += light;
        const FilmPixel film = {job, pixel};
        if (crossed) film.add(SUM_SPLITS, 4 + indirect, light);
        else film.add(SUM_SPLITS, indirect, light * diffuse), film.add(SUM_SPLITS, 2 + indirect, light - light * diffuse);
    }

    KERNEL_FN Vec3 from_afar(const KernelScene& scene, const SampleJob& job) const {
        const SkyLight sky = sky_towards(scene.environment, direction);
        Vec3 light = sky.radiance * scatter_weight(job, sky.pdf);
        suns_towards(scene, direction, [&](const Light& sun, Vec3 disc, f32 pdf) {
            if (bounce > 0 || sun.visible) light += disc * scatter_weight(job, pdf);
        });
        return light;
    }

    KERNEL_FN void escape(const KernelScene& scene, const SampleJob& job) {
        if (bounce == 0 && job.transparent) alpha = 0.0f;
        else collect(job, throughput * from_afar(scene, job), SPLIT_BACKGROUND);
    }

    KERNEL_FN void cross_lamps(const KernelScene& scene, const SampleJob& job, f32 t_max) {
        if (!RICH) return;
        lamps_along(scene, receiver(), direction, t_max, [&](const Light& lamp, f32 t, f32 pdf) {
            if (bounce == 0 && !lamp.visible) return;
            const Vec3 light = lamp_radiance(lamp) * transmittance(scene, passage.medium(crosses(direction)), t);
            collect(job, throughput * light * scatter_weight(job, pdf), SPLIT_EMISSION);
        });
    }

    // A catcher is measured as a white matte surface, by its two shadow rays alone. The host gives it its alpha.
    // Emissive meshes do not count: the plate lacks their light, and they would shadow themselves.
    KERNEL_FN void catch_shadows(const KernelScene& scene, const SampleJob& job, Surface& surface) {
        const FilmPixel film = {job, pixel};
        film.pass(SUM_CATCHER).rgb.z += 1.0f;
        if (!job.transparent) film.add(SUM_CATCHER, 1, from_afar(scene, job));
        surface.parameters = {}, surface.parameters.base_color = splat(1.0f), surface.parameters.roughness = 1.0f, surface.emission = splat(0.0f);
        alpha = 0.0f, passage.kind = RAY_CATCHER;
    }

    KERNEL_FN void aim_shadows(const KernelScene& scene, const SampleJob& job, const Surface& surface, const Basis& basis, const Bsdf& bsdf, f32 choice) {
        for (u32 from_sky = 0; from_sky < 2; ++from_sky) {
            const Vec2 u = sampler.next_pair();
            const u32 draw = sampler.next_bits();
            LightSample light;
            if (!from_sky && has_lights(scene)) light = sample_lights(scene, {origin, RICH ? passage.lit_side() : splat(0.0f), 0.0f}, {choice, draw}, u, !catching());
            else if (from_sky && scene.environment.texels) light = sample_sky(scene.environment, u);
            else if (from_sky && catching()) light = {basis.to_world(sample_cosine(u)), FAR, scene.environment.color * (PI / root(1.0f - u.x)), 0.0f};
            else continue;
            const bool through = !(dot(light.direction, surface.face_normal) > 0.0f);
            const Scattering scattering = bsdf.evaluate(basis.to_local(light.direction), through);
            const Vec3 dimmed = RICH ? light.weight * transmittance(scene, passage.medium(through), light.distance) : light.weight;
            const Vec3 gain = throughput * scattering.value * dimmed * light_weight(job, light.pdf, scattering.pdf);
            if (!(largest(gain) > 0.0f && is_finite(gain))) continue;
            if (catching()) FilmPixel{job, pixel}.pass(SUM_CATCHER).rgb.x += mean(gain);
            const Vec3 diffuse = share_of(scattering.diffuse, scattering.value);
            if (RICH && through && light.distance < FAR) {
                // From the far side it must end where it would have, just short of an emitter.
                const Vec3 way = light.direction * light.distance - (surface.beyond - origin);
                light.direction = unit(way), light.distance = length(way);
            }
            // Constant indices keep the path in registers.
            if (from_sky) shadows[1] = {light.direction, light.distance, gain, draw}, split.shadows[1] = diffuse;
            else shadows[0] = {light.direction, light.distance, gain, draw}, split.shadows[0] = diffuse;
        }
    }

    KERNEL_FN void scatter(const KernelScene& scene, const SampleJob& job, const Surface& surface, const Basis& basis, const Bsdf& bsdf, f32 choice) {
        Vec3 in;
        const u32 kind = bsdf.sample(choice, sampler.next_pair(), in);
        direction = unit(basis.to_world(in));
        const bool through = !(dot(direction, surface.face_normal) > 0.0f);
        if (!kind || through != (kind == RAY_TRANSMISSION)) return;
        const Scattering scattering = bsdf.evaluate(in, through);
        if (!(scattering.pdf > 0.0f)) return;
        scatter_pdf = scattering.pdf;
        throughput = throughput * scattering.value / scatter_pdf;
        if (PASSES && bounce == 1) split.diffuse = share_of(scattering.diffuse, scattering.value), split.crossed = through;
        f32 worth = largest(throughput);
        if (RICH) {
            passage.count(job, kind);
            // What a path loses on entering a solid, it regains on leaving.
            const u32 medium = passage.medium(through);
            if (medium != NONE) worth *= square(scene.materials[medium].parameters.eta);
        }
        const f32 survival = bounce > ROULETTE_AFTER_BOUNCE ? lesser(worth, 1.0f) : f32(worth > 0.0f);
        if (!(sampler.next_pair().x < survival)) return;
        throughput = throughput / survival;
        alive = true, seed = sampler.next_bits();
    }
};

template <class Query> KERNEL_FN void sample_pixel(const KernelScene& scene, const SampleJob& job, const Query& query, u32 x, u32 y) {
    const FilmPixel film = {job, y * job.width + x};
    const auto trace = [&](const RayQuery& probe, Hit& hit) { return query.trace(probe.ray, probe.options, probe.seed, hit); };
    for (u32 sample = job.first_sample; sample < job.first_sample + job.sample_count && film.wants(sample); ++sample) {
        Path path;
        for (path.start(scene, job, film.index, sample); path.alive;) {
            Hit hit;
            trace(path.probe(), hit);
            path.shade(scene, job, hit);
            if (path.shadows[0].distance > 0.0f && !trace(path.shadow_probe(0), hit)) path.light_arrives(job, 0);
            if (path.shadows[1].distance > 0.0f && !trace(path.shadow_probe(1), hit)) path.light_arrives(job, 1);
        }
        path.add_to_film(job);
    }
}
