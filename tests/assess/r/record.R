# Makes a synthetic table, and records what R says of it. Run `Rscript record.R` in this folder.
# It needs the packages MASS, mgcv, nnet, sandwich, statmod and jsonlite.
set.seed(1)
n <- 150
x <- round(rnorm(n, 50, 10), 2)
z <- round(0.05 * x + rnorm(n), 3)
g <- sample(c("east", "north", "west"), n, replace = TRUE)
eta <- 0.06 * (x - 50) - 0.5 * (z - 2.5) + 0.7 * (g == "north")
w <- sample(1:6, n, replace = TRUE)
years <- round(runif(n, 0.5, 3), 2)
table <- data.frame(
  x, z, g, w, years,
  twice = 2 * x,
  gappy = ifelse(runif(n) < 0.1, NA, z),
  amount = round(exp(3 + eta / 2 + rnorm(n, sd = 0.4)), 2),
  wild = round(5 + 2 * eta + rt(n, 2), 3),
  yes = rbinom(n, 1, plogis(eta)),
  share = rbinom(n, w, plogis(eta)) / w,
  count = rpois(n, years * exp(eta / 2)),
  class = cut(eta + rlogis(n), c(-Inf, -0.7, 0.9, Inf), c("a", "b", "c")),
  visits = rnbinom(n, size = 1.5, mu = 2 * years * exp(eta / 2)),
  claims = round(rgamma(n, shape = 2 * rpois(n, years * exp(eta / 2) / 2), scale = 400), 2)
)
write.csv(table, "table.csv", row.names = FALSE, quote = FALSE, na = "")
table <- read.csv("table.csv")
firm <- (seq_len(n) * 7) %% 31
exact <- glm.control(epsilon = 1e-14, maxit = 100)

of_lm <- function(fit) {
  told <- summary(fit)
  list(
    estimate = coef(told)[, 1], std_error = coef(told)[, 2], p_value = coef(told)[, 4],
    ci_low = na.omit(confint(fit))[, 1], ci_high = na.omit(confint(fit))[, 2],
    scores = list(r2 = told$r.squared, residual_std_error = told$sigma, log_likelihood = c(logLik(fit)), aic = AIC(fit))
  )
}

of_glm <- function(fit) {
  fit <- update(fit, start = coef(fit)) # R's errors come from the step before its last
  told <- summary(fit)
  list(
    estimate = coef(told)[, 1], std_error = coef(told)[, 2], p_value = coef(told)[, 4],
    ci_low = confint.default(fit)[, 1], ci_high = confint.default(fit)[, 2],
    scores = list(log_likelihood = c(logLik(fit)), aic = AIC(fit), deviance = deviance(fit)),
    predictions = if (!all(fit$y %in% 0:1)) fitted(fit)[1:5]
  )
}

# These have a dispersion, so their intervals are Student's, as their p-values are.
of_amounts <- function(fit) {
  told <- of_glm(fit)
  margin <- qt(0.975, df.residual(fit)) * told$std_error
  modifyList(told, list(
    ci_low = told$estimate - margin, ci_high = told$estimate + margin,
    ratio = exp(told$estimate), ratio_low = exp(told$estimate - margin), ratio_high = exp(told$estimate + margin)
  ))
}

# glm has no likelihood for Tweedie, so it comes from mgcv's density, at the best dispersion.
tweedie_likelihood <- function(fit, power) {
  at <- function(log_phi) sum(mapply(
    function(y, mu, w) mgcv::ldTweedie(y, mu, power, exp(log_phi) / w)[1], fit$y, fitted(fit), fit$prior.weights
  ))
  optimize(at, c(0, 8), maximum = TRUE, tol = 1e-8)$objective
}

of_tweedie <- function(fit, power, extras = 1) {
  likelihood <- tweedie_likelihood(fit, power)
  aic <- 2 * (length(coef(fit)) + extras - likelihood)
  modifyList(of_amounts(fit), list(scores = list(log_likelihood = likelihood, aic = aic), model = list(power = power)))
}

of_nb <- function(fit) c(of_glm(fit), list(model = list(theta = fit$theta)))

of_rlm <- function(fit) {
  told <- summary(fit)
  list(estimate = coef(told)[, 1], std_error = coef(told)[, 2], scores = list(residual_std_error = fit$s))
}

robust <- function(fit) list(estimate = coef(fit), std_error = sqrt(diag(sandwich::vcovHC(fit, type = "HC1"))))

clustered <- function(fit) {
  list(estimate = coef(fit), std_error = sqrt(diag(sandwich::vcovCL(fit, firm, type = "HC1"))))
}
settled <- function(fit) update(fit, start = coef(fit))

plain <- lm(amount ~ x + z + g, table)
weighted <- lm(amount ~ x + z + g, table, weights = w)
logs <- of_lm(lm(log(amount) ~ x + z + g, table))
names(logs$scores)[1] <- "log_r2"
logistic <- glm(yes ~ x + z + g, binomial, table, control = exact)
counts <- glm(count ~ x + z + g + offset(log(years)), poisson, table, control = exact)
classes <- nnet::multinom(class ~ x + z + g, table, reltol = 1e-16, maxit = 1000, trace = FALSE)
amounts <- glm(amount ~ x + z + g, Gamma("log"), table, control = exact)
visits <- MASS::glm.nb(visits ~ x + z + g + offset(log(years)), table, control = exact)
claims_at <- function(power) {
  call <- bquote(glm(claims ~ x + z + g + offset(log(years)), statmod::tweedie(.(power), 0), table, control = exact))
  eval(call, globalenv())
}
powers <- seq(1.05, 1.6, 0.01)
likeliest <- powers[which.max(sapply(powers, function(power) tweedie_likelihood(claims_at(power), power)))]

recorded <- list(
  version = R.version.string,
  lm = c(of_lm(plain), list(intervals = unname(predict(plain, table[1:5, ], interval = "prediction")[, 2:3]))),
  lm_weighted = c(of_lm(weighted), list(
    intervals = unname(predict(weighted, table[1:5, ], interval = "prediction", weights = table$w[1:5])[, 2:3])
  )),
  lm_without_intercept = of_lm(lm(amount ~ 0 + x + z + g, table)),
  lm_in_logs = logs,
  lm_with_terms = of_lm(lm(amount ~ x + z + g + I(x^2) + log(years) + x:g, table)),
  lm_with_gaps = of_lm(lm(amount ~ x + gappy, table)),
  lm_aliased = of_lm(lm(amount ~ x + z + twice, table)),
  lm_robust = robust(weighted),
  logistic = of_glm(logistic),
  logistic_weighted = of_glm(glm(yes ~ x + z + g, binomial, table, weights = w, control = exact)),
  logistic_robust = robust(update(logistic, start = coef(logistic))),
  shares = of_glm(glm(share ~ x + z + g, binomial, table, weights = w, control = exact)),
  poisson = of_glm(counts),
  poisson_robust = robust(update(counts, start = coef(counts))),
  lm_clustered = clustered(weighted),
  shares_clustered = clustered(settled(glm(share ~ x + z + g, binomial, table, weights = w, control = exact))),
  poisson_clustered = clustered(settled(update(counts, weights = w))),
  gamma_clustered = clustered(settled(glm(amount ~ x + z + g, Gamma("log"), table, weights = w, control = exact))),
  tweedie_clustered = clustered(settled(update(counts, family = statmod::tweedie(1.5, link.power = 0)))),
  negative_binomial_clustered = clustered(MASS::glm.nb(round(amount) ~ x + z + g, table, control = exact)),
  rlm_clustered = clustered(MASS::rlm(wild ~ x + z + g, table, acc = 1e-13, maxit = 500)),
  negative_binomial = of_nb(visits),
  negative_binomial_weighted = of_nb(MASS::glm.nb(visits ~ x + z + g, table, weights = w, control = exact)),
  negative_binomial_robust = robust(visits),
  gamma = of_amounts(amounts),
  gamma_weighted = of_amounts(
    glm(amount ~ x + z + g + offset(log(years)), Gamma("log"), table, weights = w, control = exact)
  ),
  gamma_robust = robust(update(amounts, start = coef(amounts))),
  tweedie = of_tweedie(claims_at(1.5), 1.5),
  tweedie_weighted = of_tweedie(
    glm(claims ~ x + z + g, statmod::tweedie(1.8, 0), table, weights = w, control = exact), 1.8
  ),
  tweedie_auto = of_tweedie(claims_at(likeliest), likeliest, extras = 2),
  multinom = list(
    estimate = c(t(coef(classes))), std_error = c(t(summary(classes)$standard.errors)),
    scores = list(aic = AIC(classes), deviance = deviance(classes))
  ),
  rlm = of_rlm(MASS::rlm(wild ~ x + z + g, table, acc = 1e-13, maxit = 500)),
  rlm_repeated = of_rlm(MASS::rlm(wild ~ x + z + g, table[rep(1:n, w), ], acc = 1e-13, maxit = 500))
)
recorded <- lapply(recorded, function(each) if (is.list(each)) Filter(Negate(is.null), each) else each)
jsonlite::write_json(recorded, "recorded.json", digits = I(12), auto_unbox = TRUE, pretty = TRUE)
